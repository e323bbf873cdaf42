import base64
import re
from xml.etree import ElementTree

import numpy as np

from intnn.bench.results import Outcome, Verdict
from intnn.model.scores import ClassScores, ValueScores
from intnn.report.blocks import Banner, Chart, TableBlock, TextBlock
from intnn.report.html import as_html
from intnn.report.junit import as_junit
from intnn.report.plain import as_markdown, as_text
from intnn.report.scores import score_blocks

NASTY = '<script>"x"</script> a|b\n\x1b[2J $\\bad$ 温度'
BLOCKS = [TextBlock([NASTY], NASTY), TableBlock(NASTY, [NASTY, "n"], [[NASTY, "007"]])]


def test_a_terminal_gets_no_control_characters_and_figures_stay_as_written():
    text = as_text(BLOCKS)
    assert "\x1b" not in text
    assert text.split()[-2:] == ["温度", "007"]


def test_markdown_keeps_its_cells():
    row = as_markdown(BLOCKS).splitlines()[-1]
    assert len(re.findall(r"(?<!\\)\|", row)) == 3
    assert not re.search(r"(?<!\\)<", row)


def test_a_page_has_no_markup_of_the_users_and_loads_nothing():
    page = as_html(NASTY, [*BLOCKS, Chart(NASTY, lambda figure: figure.suptitle("<b> $\\bad$ 温度"))])
    assert "<script" not in page
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', page)
    picture = ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
    assert "<b> $\\bad$ 温度" in "".join(picture.itertext())


def test_junit_stays_well_formed():
    case = ElementTree.fromstring(as_junit(Outcome((), (), (Verdict("m0", NASTY, False, NASTY),)))).find(".//testcase")
    assert case.get("name").startswith('<script>"x"</script>')
    assert case.find("failure") is not None


def test_every_form_leads_with_the_verdict_and_keeps_its_reasons_as_text():
    blocks = [Banner("FAILED", "1 of 3 checks failed", [NASTY]), *BLOCKS]
    assert as_text(blocks).startswith("FAILED: 1 of 3 checks failed\n<script>")
    assert as_markdown([Banner("PASSED", "all is well")]) == "### PASSED: all is well\n"
    page = as_html("title", blocks)
    assert page.index("<b>FAILED</b>") < page.index("<h2>")
    assert "<script" not in page


def test_many_targets_get_their_overall_error_and_the_worst_few():
    residuals = np.ones((4, 640))
    residuals[:, 77] = 9
    scores = ValueScores(tuple(f"y{n}" for n in range(640)), np.arange(4.0)[:, None] + residuals, residuals)
    table, _ = score_blocks("Rows", {"m": scores})
    assert [row[1:3] for row in table.rows[:2]] == [["all 640", f"{scores.rmse:.4g}"], ["worst: y77", "9"]]
    assert len(table.rows) == 6


def test_many_classes_get_the_few_with_the_lowest_recall():
    confusion = 3 * np.eye(640, dtype=np.intp)
    confusion[500, 0], confusion[3] = 1, 0
    _, table = score_blocks("Rows", {"m": ClassScores(tuple(range(640)), confusion)})
    assert (len(table.rows), table.rows[0]) == (5, ["500", "4", "75.0%"])
