"""A bench's checks as JUnit XML, which CI systems show as tests."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from intnn.bench.results import Failure, Outcome, Verdict
from intnn.report.labels import printable


def as_junit(outcome: Outcome) -> bytes:
    def place(result: Verdict | Failure) -> str:
        return outcome.prefix_for(result.model) + result.board

    cases = [(place(it), it.check, None if it.passed else "failure", it.detail) for it in outcome.verdicts]
    cases += [(place(it), "run", "error", str(it.error)) for it in outcome.failures]
    faults = [fault for _, _, fault, _ in cases]
    totals = {"tests": len(cases), "failures": faults.count("failure"), "errors": faults.count("error")}
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", {name: str(count) for name, count in totals.items()}, name="intnn bench")
    for board, check, fault, detail in cases:
        case = SubElement(suite, "testcase", classname=printable(board), name=printable(check))
        if fault:
            SubElement(case, fault, message=printable(detail))
        else:
            SubElement(case, "system-out").text = printable(detail)
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)
