"""`intnn compare` on results that real benches saved."""

import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from intnn.bench.run import BenchOptions, NamedModel, bench_models
from tests.networks import random_model

NOT_IN_FIRST_RELEASE = ("model", "date", "intnn_version", "model_digest", "compiler_flags", "readings", "data_digest")


@pytest.fixture(scope="module")
def runs():
    """A small and a large model, each on a board that counts cycles and on one that counts instructions."""
    models = [NamedModel(name, random_model([5, width, 3], classes=True)) for name, width in (("s", 3), ("l", 9))]
    return bench_models(models, ["cortex-m3", "cortex-m7"], BenchOptions(vectors=8)).as_json()["runs"]


def save(name, runs, day, **changes):
    runs = [run | {"date": f"2030-01-{day:02}T00:00:00Z"} | changes for run in runs]
    Path(name).write_text(json.dumps({"runs": runs, "failures": [], "checks": [], "passed": True}))


def test_results_are_ordered_by_date_and_held_against_the_latest_that_was_made_alike(cli, runs):
    save("old.json", runs[:1], 1)
    save("odd.json", runs[:1], 2, data_digest="other")
    save("new.json", runs[2:3], 3)
    result = cli("compare new.json odd.json old.json --json").json
    growth = runs[2]["from_floats"]["median"] / runs[0]["from_floats"]["median"] - 1
    assert result["results"] == ["old.json", "odd.json", "new.json"]
    assert (result["runs"][2]["against"], result["runs"][2]["changes"]["count"]) == ("old.json", growth)
    assert (
        f"modelled cycles ({growth:+.1%}), over 2 results from #1 to #3"
        in cli("compare old.json odd.json new.json").out
    )


@pytest.mark.parametrize(
    ("changes", "words", "flash_compares"),
    [
        ({"counter": "instructions"}, "instructions against modelled cycles", True),
        ({"data_digest": "other"}, "other data", True),
        ({"clock_hz": 1_000_000}, "another clock (1 MHz", True),
        ({"wait_states": 3}, "other wait states", True),
        ({"compiler": "other 1"}, "another compiler", False),
        ({"board": "other"}, "another board", False),
        ({"readings": "codes"}, "other readings", False),
    ],
)
def test_what_cannot_be_compared_is_marked_and_gets_no_change(cli, runs, changes, words, flash_compares):
    save("a.json", runs[:1], 1)
    save("b.json", runs[:1], 2, **changes)
    found = cli("compare a.json b.json --json").json["runs"][1]["changes"]
    assert (found["count"], found["flash"]) == (None, 0 if flash_compares else None)
    assert f"cannot be compared with #1: {words}" in cli("compare a.json b.json").out


def test_a_result_of_the_first_release_compares_in_the_network_alone(cli, runs):
    first = {key: value for key, value in runs[0].items() if key not in NOT_IN_FIRST_RELEASE}
    Path("first.json").write_text(json.dumps({"runs": [first]}))
    save("now.json", runs[:1], 1)
    changes = cli("compare now.json first.json --json").json["runs"][1]["changes"]
    assert (changes["network"], changes["count"]) == (0, None)


def test_pages_keep_counters_apart_and_names_as_text(cli, runs):
    save("a.json", runs, 1)
    save("<b>.json", runs[::-1], 2)
    assert cli("compare a.json <b>.json --markdown c.md --report c.html").status == 0
    page = Path("c.html").read_text()
    charts = [base64.b64decode(text).decode() for text in re.findall(r'base64,([^"]+)', page)]
    assert [("cycles" in chart, "instructions" in chart) for chart in charts] == [(True, False), (False, True)]
    assert "<b>" not in page + Path("c.md").read_text()
    again = cli("compare a.json <b>.json --markdown c.md --json").json
    assert [run["changes"]["count"] for run in again["runs"]] == [None] * 4 + [0] * 4


def test_another_kind_of_file_is_refused(cli):
    random_model([2, 2]).save("m.json")
    result = cli("compare m.json")
    assert (result.status, "m.json: it is not the JSON of a bench" in result.err) == (2, True)


def test_a_name_that_is_not_printable_leaves_the_chart_whole(cli, runs):
    save("a.json", runs[:1], 1, board="caf\udce9\x1b" + "W" * 300)
    assert cli("compare a.json --report c.html").status == 0
    (chart,) = re.findall(r'base64,([^"]+)', Path("c.html").read_text())
    assert "caf\\udce9\\x1bWWWWWWWW…" in "".join(ElementTree.fromstring(base64.b64decode(chart)).itertext())


def test_a_damaged_result_is_refused_with_the_place_of_the_damage(cli, runs):
    save("huge.json", runs[:1], 1, clock_hz=10**400)
    Path("cut.json").write_text(Path("huge.json").read_text()[:90])
    for name, words in ("huge.json", "damaged at runs.0.clock_hz"), ("cut.json", "cut short"):
        result = cli("compare", name)
        assert (result.status, words in result.err) == (2, True)
