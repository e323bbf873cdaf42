"""`bench` with several models, and what a result says of itself."""

import hashlib
import os
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import pytest

from intnn.bench import sharing
from intnn.bench.saved import SavedResult
from tests.networks import random_model

MODELS = {"a.json": random_model([5, 6, 3], classes=True, seed=3), "b.json": random_model([9, 4, 2])}
QUICK = "--vectors 8 --no-float-twin"


@pytest.fixture
def starts(cli, monkeypatch):
    """The boards on which an image was started."""
    for name, model in MODELS.items():
        model.save(name)
    boards, start = [], sharing.start
    monkeypatch.setattr(
        sharing, "start", lambda image, options: boards.append(image.board.name) or start(image, options)
    )
    return boards


def test_models_share_one_flash_and_cost_what_they_do_alone(cli, starts):
    runs = cli("bench a.json b.json --vectors 8 --board cortex-m3 --board virtual:microbit --json").json["runs"]
    assert sorted(starts) == ["cortex-m3", "virtual:microbit"]
    assert [(run["model"], run["mismatches"]) for run in runs] == [("a.json", 0)] * 2 + [("b.json", 0)] * 2
    assert all(run["float"] for run in runs)
    (alone,) = cli(f"bench b.json {QUICK} --board cortex-m3 --json").json["runs"]
    assert (runs[2]["integer"], runs[2]["from_floats"]) == (alone["integer"], alone["from_floats"])

    assert alone["model_digest"] == hashlib.sha256(Path("b.json").read_bytes()).hexdigest()
    assert timedelta(0) <= datetime.now(UTC) - datetime.fromisoformat(alone["date"]) < timedelta(hours=1)
    assert (alone["intnn_version"], alone["probe"]) == (version("intnn"), None)
    assert "-O2" in alone["compiler_flags"]
    assert "virtual probe" in runs[1]["probe"]


def test_models_that_do_not_fit_together_take_turns_and_one_that_never_fits_loses_no_other(cli, starts):
    for name, shape in ("c", [60, 50, 2]), ("d", [50, 60, 2]), ("huge", [200, 60, 2]):
        random_model(shape, 127).save(f"{name}.json")
    Path("small.toml").write_text('based_on = "cortex-m3"\nflash.size = 13000\n')
    result = cli(f"bench c.json huge.json d.json {QUICK} --portable --board small.toml --markdown r.md --save r.json")
    assert (result.status, len(starts)) == (2, 2)
    assert "huge.json on small.toml: the network is too big" in result.err
    assert "d.json on small.toml: it ran in another image" in result.out
    assert result.out.count("0 / 8") == 2


def test_gates_and_baselines_judge_each_model_by_its_name(cli, starts):
    bench = f"bench {QUICK} --board cortex-m3 --markdown r.md"
    a, b = (run["from_floats"]["max"] for run in cli(f"{bench} a.json b.json --save r.json --json").json["runs"])
    assert cli(f"{bench} b.json a.json --baseline r.json --tolerance 0").status == 0
    assert cli(f"{bench} --baseline r.json --tolerance 0", Path("b.json").absolute()).status == 0
    gated = cli(f"{bench} a.json b.json --json --max-cycles {min(a, b)}")
    assert [it["model"] for it in gated.json["checks"] if not it["passed"]] == ["a.json" if a > b else "b.json"]
    MODELS["a.json"].save("new.json")
    unknown = cli(f"{bench} a.json new.json --baseline r.json")
    assert (unknown.status, "the baseline has no run of new.json" in unknown.err) == (2, True)


def test_the_result_is_saved_though_nothing_reads_the_output(cli, starts, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with suppress(BrokenPipeError), os.fdopen(writing, "w", buffering=1) as pipe, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        patch.setattr("sys.stderr", sys.stderr)  # The command line's library wraps it once the pipe has broken.
        cli(f"bench a.json {QUICK} --board cortex-m3 --save saved.json")
    assert len(SavedResult.load(Path("saved.json")).runs) == 1
