"""One table, saved in the ways that people and their programs save it."""

import re

import numpy as np
import pytest

from intnn.data.applying import read_inputs
from intnn.data.training import read_training
from intnn.errors import InputError

HEADER = "width,height,count,kind\n"
BODY = (
    "1.5,1234.25,3,Café\n2.25,-20.5,12,plain\n0.125,30.75,5,Café\n4.5,4000.5,7,plain\n3.5,8.5,9,Café\n2.5,0.5,1,plain\n"
)
CLEAN = HEADER + BODY
INPUTS = [[1.5, 1234.25, 3], [2.25, -20.5, 12], [0.125, 30.75, 5], [4.5, 4000.5, 7], [3.5, 8.5, 9], [2.5, 0.5, 1]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def numbered(text, name, first=0):
    header, *lines = text.splitlines()
    return name + header + "".join(f'\n"{number}",{line}' for number, line in enumerate(lines, first))


WITH_HEADER = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no final newline": CLEAN.rstrip(),
    "nul padding": CLEAN.replace("plain", "plain\0\0", 1),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": re.sub(r"([^,\n]+),?", lambda match: match[1].rjust(9), CLEAN).replace("\n", " \n"),
    "spaces after commas": CLEAN.replace(",", " , "),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the rows alone": HEADER + BODY.replace("\n", ",\n"),
    "empty first column": re.sub(r"(?m)^(?=.)", ",", CLEAN),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands points": EUROPEAN.replace("1234,25", "1.234,25"),
    "thousands spaces": EUROPEAN.replace("1234,25", "1\N{NO-BREAK SPACE}234,25"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "exponents": CLEAN.replace("0.125", "1.25E-01"),
    "title": "Bench test 3, second run\n\n" + CLEAN,
    "padded title": "Bench test,,,\n,,,\n" + CLEAN,
    "export details": "Date,2024-01-05,,\nRate,100,,\nOperator,Kim,,\n" + CLEAN,
    "more details than rows": "".join(f"Setting {name}: on\n" for name in "abcdefghijkl") + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "comments": "# one, two, three, four\n" + CLEAN.replace("4.5,4000", "# restarted\n4.5,4000"),
    "savetxt header": "# " + CLEAN.replace(",", " "),
    "savetxt header below a comment": "# run 3\n# " + CLEAN.replace(",", " "),
    "units": HEADER + "mm,mm,-,\n" + BODY,
    "dashes for units": HEADER + "-,-,-,\n" + BODY,
    "units in brackets": HEADER + "[ft],[yd],[pcs],[name]\n" + BODY,
    "group names": "size,,other,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": "\n" + CLEAN.replace("plain\n", "plain\n\n  \n,,,\n"),
    "total": CLEAN + "Total,5274,37,\n",
    "footer": CLEAN + "\nSource: the second bench\n",
    "header again": CLEAN.replace("4.5,4000", HEADER + "4.5,4000"),
    "R's row names": numbered(CLEAN, "", 1),
    "pandas' index": numbered(CLEAN, ","),
    "label case and spacing": CLEAN.replace("plain", " PLAIN ", 1),
    "label with a full stop": CLEAN.replace("plain", "plain.", 1),
    "decomposed accent": CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}", 1),
}
WITHOUT_HEADER = {
    "clean": BODY,
    "bom": BODY.encode("utf-8-sig"),
    "decimal commas": EUROPEAN.partition("\n")[2],
    "title": "Bench test 3\n" + BODY,
    "title above spaces": "Third bench test\n\n" + BODY.replace(",", " "),
    "padded details": "Rate,100,,\n" + BODY,
    "comment": "# logged at 100 Hz, twice\n" + BODY,
    "trailing separator": BODY.replace("\n", ",\n"),
}


def assert_is_the_sample(dataset):
    assert dataset.inputs.tolist() == INPUTS
    assert dataset.schema.labels == ("Café", "plain")
    assert dataset.targets.tolist() == [0, 1] * 3


def test_a_unit_stays_with_its_name_where_spaces_separate_the_values(save):
    dataset = read_training(save("width [mm] height (mm) count kind\n" + BODY.replace(",", " "))).dataset
    assert dataset.schema.input_names == ("width [mm]", "height (mm)", "count")


def test_a_row_of_dashes_for_units_is_no_row_to_predict(save):
    schema = read_training(save(CLEAN)).dataset.schema
    assert read_inputs(save(WITH_HEADER["dashes for units"]), schema, say=print).tolist() == INPUTS


@pytest.mark.parametrize("form", WITH_HEADER)
def test_a_table_with_a_header(save, form):
    dataset = read_training(save(WITH_HEADER[form])).dataset
    assert_is_the_sample(dataset)
    assert dataset.schema.input_names == ("width", "height", "count")


@pytest.mark.parametrize("form", WITHOUT_HEADER)
def test_a_table_without_a_header(save, form):
    dataset = read_training(save(WITHOUT_HEADER[form])).dataset
    assert_is_the_sample(dataset)
    assert not dataset.schema.named


@pytest.mark.parametrize("content", [*WITH_HEADER.values(), *WITHOUT_HEADER.values()], ids=lambda _: "")
def test_every_form_gives_the_same_inputs_to_predict(save, content):
    schema = read_training(save(CLEAN)).dataset.schema
    assert read_inputs(save(content), schema, say=print).tolist() == INPUTS


@pytest.mark.parametrize("header", ["0,1,2,3", "400,410,420,label", "400nm,410nm,420nm,sort", "m,s,g,plain"])
def test_a_header_that_looks_like_data(save, header):
    dataset = read_training(save(f"{header}\n{BODY}")).dataset
    assert_is_the_sample(dataset)
    assert dataset.schema.columns == tuple(header.split(","))


def test_a_first_row_of_rising_numbers_is_data(save):
    assert len(read_training(save("1,2,3,new\n" + BODY)).dataset) == 7


def test_a_table_of_text_alone(save):
    rows = "red,big,yes\nblue,small,no\nred,small,yes\n"
    assert read_training(save("colour,size,ripe\n" + rows)).dataset.schema.targets == ("ripe",)
    assert len(read_training(save(rows)).dataset) == 3


def test_quoted_text_may_hold_separators_and_line_breaks(save):
    table = read_training(save('x,kind\n1.5,"a, b;\nc"\n,d\n2.5,d\n'))
    assert table.dataset.schema.labels == ("a, b; c", "d")
    assert table.summary["skipped"] == [{"reason": "a gap in x", "count": 1, "lines": [4]}]


def test_an_optional_last_column_of_notes(save):
    content = CLEAN.replace("kind", "kind,note").replace("12,plain", "12,plain,dropped; bent")
    assert_is_the_sample(read_training(save(content), targets=["kind"]).dataset)


def test_a_row_that_is_cut_short_is_skipped_and_said(save):
    table = read_training(save(CLEAN + "7.5,1"))
    assert_is_the_sample(table.dataset)
    assert "Skipped 1 line (too few values): 8" in table.notes


def test_other_numbers_settle_what_1_234_means(save):
    assert read_training(save('x,z,y\n"1,234",0.5,a\n7,1.5,b\n')).dataset.inputs[0, 0] == 1234
    assert read_training(save("x;z;y\n1,234;0,5;a\n7;1,5;b\n")).dataset.inputs[0, 0] == np.float32(1.234)
    assert read_training(save("x;z;y\n1.234;0,5;a\n7;1,5;b\n")).dataset.inputs[0, 0] == 1234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "header but no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0", "binary"),
        (CLEAN.replace("30.75", "ERR"), "line 4, column height: 'ERR' is not a number.*--missing 'ERR'"),
        (CLEAN.replace("1.5,", "ERR,"), "line 2, column width: 'ERR'"),
        (BODY.replace("1.5,", "ERR,"), "line 1, column 1: 'ERR'"),
        ("ERR,1\n2.5,0\n3.5,1\n4.5,0\n", "line 1, column 1: 'ERR'"),
        ("x,y\nERR,a\nERR,b\nERR,a\n1.5,b\n", "line 2, column x: 'ERR'"),
        (CLEAN.replace("30.75", "3_0"), "line 4, column height: '3_0'"),
        (CLEAN.replace("30.75", "10²"), "line 4, column height: '10²'"),
        (CLEAN.replace("-20.5", "(20.5)"), r"line 3, column height: '\(20.5\)' is not a plain number"),
        (CLEAN.replace("1234.25", "1234.25 mm"), "line 2, column height: '1234.25 mm'"),
        (CLEAN.replace("30.75", "inf"), "line 4, column height: 'inf' is infinite"),
        (CLEAN.replace("30.75", "1e39"), "line 4, column height: .* beyond float32"),
        ('x,y\n"1,234",a\n7,b\n', "line 2, column x: '1,234' is ambiguous"),
        ("x;y\n1.5;a\n2,5;b\n", "line 3, column x: '2,5' is ambiguous"),
        (CLEAN.replace("4000.5", "4,000.5"), "line 5 has 5 values where the table has 4"),
        (CLEAN.replace("1234.25", "1,234,567.25"), "line 2 has 6 values"),
        (CLEAN.replace(".", ","), "4 names in its header but 6 values"),
        (CLEAN.replace("plain", '"plain'), "line 3: a quotation mark is not closed"),
    ],
)
def test_a_fault_is_named(save, content, message):
    with pytest.raises(InputError, match=message):
        read_training(save(content))


def test_a_missing_file_and_a_folder(tmp_path):
    for path in tmp_path / "absent.csv", tmp_path:
        with pytest.raises(InputError, match="cannot read"):
            read_training(path)


def test_faults_deep_in_a_large_file_keep_their_line(tmp_path):
    path, lines = tmp_path / "large.csv", [HEADER, *BODY.splitlines(keepends=True) * 50_000]
    for fault, message in ("1,ERR,3,plain\n", "line 290001, column height"), ("1,2,3,plain,4\n", "line 290001 has 5"):
        path.write_text("".join([*lines[:290_000], fault, *lines[290_000:]]), encoding="utf-8")
        with pytest.raises(InputError, match=message):
            read_training(path)
