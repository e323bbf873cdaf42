from pathlib import Path

import pytest

from intnn import Model
from intnn.search import widths
from tests.recordings import long_table

SEARCH = "search t.csv --window 32 --effort quick --workers 1 --json -o"


@pytest.fixture(autouse=True)
def small_space(cli, monkeypatch):
    monkeypatch.setattr(widths, "WIDTHS", (8,))
    long_table(5, 100).to_csv("t.csv", index=False)


def test_a_budget_for_each_decision_buys_a_cheaper_front_end(cli):
    best = cli(SEARCH, "m.json").json
    assert best["held_out"]["accuracy"] > 0.95
    assert best["run"]["stream"]["decision"]["max"] <= best["winner"]["count"] * 1.1

    limit = f"--max-cycles={min(candidate['count'] for candidate in best['candidates']) - 1}"
    found = cli(SEARCH, "m.json", limit).json
    assert [block.name for block in Model.load("m.json").front_end.blocks] == found["blocks"] != best["blocks"]
    assert cli("bench m.json --board cortex-m0 --data t.csv", limit).status == 0
    assert cli("evaluate m.json t.csv --json").json["confusion"] == found["held_out"]["confusion"]


def test_a_cluster_finds_the_same_model_of_recordings(cli):
    distributed = pytest.importorskip("distributed")
    cli(SEARCH, "here.json")
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=2, **settings) as cluster:
        cli(SEARCH, "there.json", "--cluster", cluster.scheduler_address)
    assert Path("here.json").read_bytes() == Path("there.json").read_bytes()
