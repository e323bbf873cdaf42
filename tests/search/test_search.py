from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from intnn import Model
from intnn.bench.gates import Gates
from intnn.bench.run import BenchOptions, bench
from intnn.search import candidates, costing, strategy, survey, widths
from intnn.search.costing import BoardBudget
from intnn.search.ranking import rank_features
from intnn.train.examples import load
from intnn.train.options import TrainingOptions
from intnn.train.source import Source
from tests.networks import random_model
from tests.tables import machines

SEARCH = "search t.csv --effort quick --workers 1 --json -o"


@pytest.fixture(autouse=True)
def small_space(cli, monkeypatch):
    monkeypatch.setattr(widths, "WIDTHS", (2, 4, 8))
    machines().to_csv("t.csv", index=False)


def test_the_best_model_that_fits_wins_and_bench_agrees(cli):
    best = cli(SEARCH, "m.json").json
    assert best["held_out"]["accuracy"] > 0.9
    limit = f"--max-cycles={best['winner']['count'] - 1}"

    found = cli(SEARCH, "m.json", limit, "--plot=p.png", "--report=r.html").json
    cheaper = [it for it in found["candidates"] if it["count"] < best["winner"]["count"]]
    assert [it for it in found["candidates"] if it["fits"]] == cheaper != found["candidates"]
    assert found["winner"] == min(cheaper, key=lambda it: it["validation_loss"])
    confirmed = cli("bench m.json --board cortex-m0 --json", limit)
    assert (confirmed.status, confirmed.json["runs"][0]["integer"]) == (0, found["run"]["integer"])
    assert sorted(path.name for path in Path().iterdir()) == ["m.json", "p.png", "r.html", "t.csv"]


def test_with_no_limits_it_saves_the_model_that_train_does_curves_and_all(cli):
    readings = np.random.default_rng(0).lognormal(0, 2, (200, 2))
    pd.DataFrame(readings).add_prefix("x").assign(y=np.log(readings).sum(axis=1)).to_csv("t.csv", index=False)
    assert "The model that `train` makes fits" in cli("search t.csv --workers 1 -o m.json").out
    cli("train t.csv -o trained.json")
    assert Path("m.json").read_text() == Path("trained.json").read_text()
    assert Model.load("m.json").scaling.curves


@pytest.mark.parametrize("memory", ["flash", "ram"])
def test_export_takes_the_winner_of_a_tight_search(cli, memory):
    """The compiled code is smaller than the bound by which `export` judges it, so this limit would pass a bench."""
    least = min(candidate[memory] for candidate in cli(SEARCH, "m.json").json["candidates"])
    limit = f"--max-{memory}={least - 1}"
    found = cli(SEARCH, "m.json", limit).json
    assert found["winner"][memory] < least
    assert cli("export m.json --board cortex-m0 -o firmware", limit).status == 0


def test_a_winner_that_outgrows_the_budget_is_made_narrower(cli, monkeypatch):
    confirmed, offered = BoardBudget.confirmed, []

    def refusing_the_first(budget, model):
        offered.append(model.shape[1])
        return confirmed(budget, model) if len(offered) > 1 else None

    monkeypatch.setattr(BoardBudget, "confirmed", refusing_the_first)
    monkeypatch.setattr(strategy, "_winner", lambda _, surveyed, __: next(it for it in surveyed if it.hidden == (4,)))
    monkeypatch.setattr(widths, "WIDTHS", (2, 4))
    assert cli(SEARCH, "m.json").json["model"]["shape"][1] == 3
    assert offered == [4, 3]


def test_only_the_winner_is_built(cli, monkeypatch):
    built, bench_board = [], costing.bench_board
    monkeypatch.setattr(costing, "bench_board", lambda *given: built.append(given) or bench_board(*given))
    assert len(cli(SEARCH, "m.json").json["candidates"]) > len(built) == 1


@pytest.mark.parametrize(("first", "stride"), [(4, 2), (2, 1), (24, 1), (64, 1)])
@pytest.mark.parametrize("widest", [0, 2, 6, 12, 48, 64])
def test_the_widest_that_fits_is_found_from_any_start(monkeypatch, first, stride, widest):
    monkeypatch.undo()
    trials = SimpleNamespace(tried={})
    search = widths.WidthSearch(widths.Family(candidates.Recipe((0,), TrainingOptions()), 1), first, 64, stride)
    while recipe := search.next_recipe(trials):
        assert recipe not in trials.tried
        trials.tried[recipe] = SimpleNamespace(fits=recipe.options.hidden[0] <= widest)
    assert max((recipe.options.hidden[0] for recipe, it in trials.tried.items() if it.fits), default=0) == widest


def test_it_says_when_the_linear_model_wins(cli):
    table = machines()
    noise = np.random.default_rng(1).normal(0, 20, len(table))
    table.assign(state=table.load + 25 * table.airflow + noise).to_csv("t.csv", index=False)
    assert "The linear model wins" in cli(SEARCH.replace("--json", ""), "m.json").out


def test_a_budget_that_nothing_fits_names_the_least_that_would(cli):
    result = cli(SEARCH, "m.json", "--max-cycles=3")
    assert (result.status, Path("m.json").exists()) == (1, False)
    assert "the fastest takes" in result.err


def test_the_budget_covers_the_call_that_the_readings_name(cli):
    network_alone = cli(SEARCH, "m.json", "--readings=codes").json
    least = min(candidate["count"] for candidate in network_alone["candidates"])
    assert network_alone["run"]["readings"] == "codes"
    assert "no model fits" in cli(SEARCH, "m.json", f"--max-cycles={least}").err


def wide_table():
    """The answer needs `left` and `right` together, and `grade`. The other columns are noise or a copy."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (600, 12)).round(3)).add_prefix("noise")
    table = table.rename(columns={"noise3": "left", "noise9": "right"}).assign(grade=rng.choice([*"abc"], 600))
    faulty = (table.left * table.right > 0) & (table.grade != "c")
    return table.assign(twin=table.left * 2, state=np.where(faulty, "faulty", "fine"))


def test_columns_that_matter_together_rank_first_and_a_copy_does_not():
    wide_table().to_csv("t.csv", index=False)
    rows = load(Source([Path("t.csv")]), 0).training
    best = {rows.schema.features[index].name for index in rank_features(rows, TrainingOptions(effort="quick"))[:3]}
    assert best in ({"left", "right", "grade"}, {"twin", "right", "grade"})


@pytest.mark.parametrize("header", [True, False])
def test_a_tight_budget_is_spent_on_fewer_columns_and_the_table_is_still_known(cli, monkeypatch, header):
    monkeypatch.setattr(widths, "WIDTHS", (6,))
    monkeypatch.setattr(survey, "_COLUMN_SHARES", (0.5,))
    table = wide_table()
    table.loc[5::50, "noise0"] = np.nan  # Training skips these rows, but the saved model can read them.
    table.to_csv("t.csv", index=False, header=header)
    found = cli(SEARCH, "m.json", "--max-cycles=700", "--report=r.html").json
    columns = found["winner"]["columns"]
    assert 3 <= len(columns) < 8
    assert ", ".join(columns) in Path("r.html").read_text()
    assert found["held_out"]["accuracy"] > 0.8

    table.to_csv("bare.csv", index=False, header=False)
    for path in "t.csv", "bare.csv":
        scored = cli("evaluate m.json --json", path).json
        assert (scored["rows"], scored["accuracy"]) == (found["held_out"]["rows"], found["held_out"]["accuracy"])
        assert len(cli("predict m.json", path).out.splitlines()) == 1 + len(table)
    benched = cli("bench m.json --board cortex-m0 --data bare.csv --max-cycles=700")
    assert benched.status == 0
    assert f"only its {found['held_out']['rows']} held-out rows" in benched.out + benched.err


def test_cycles_are_refused_where_instructions_are_counted(cli):
    assert "--max-instructions" in cli(SEARCH, "m.json", "--board=cortex-m7", "--max-cycles=900").err


def test_where_instructions_are_counted_each_candidate_is_run():
    model = random_model([6, 4, 2], classes=True)
    price = BoardBudget.on("cortex-m7", Gates(), None).price(model)
    assert (price.counter, price.fits) == ("instructions", True)
    assert not BoardBudget.on("cortex-m7", Gates(max_instructions=price.count - 1), None).price(model).fits


def test_it_resumes_without_training_again(cli, monkeypatch):
    fit, fitted, allowed = candidates.fit_designed, [], 2

    def counted(dataset, design, options, progress):
        if len(fitted) == allowed:
            raise KeyboardInterrupt
        fitted.append((len(dataset), options))
        return fit(dataset, design, options, progress)

    monkeypatch.setattr(candidates, "fit_designed", counted)
    assert cli(SEARCH, "m.json").status == 130
    allowed = None
    assert cli(SEARCH, "m.json").status == 0
    assert len(fitted) == len(set(fitted)) > 2


def test_a_cluster_finds_the_same_model(cli):
    distributed = pytest.importorskip("distributed")
    cli(SEARCH, "here.json")
    with distributed.LocalCluster(
        n_workers=2, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        cli(SEARCH, "there.json", "--cluster", cluster.scheduler_address)
    assert Path("here.json").read_bytes() == Path("there.json").read_bytes()


def test_an_attached_board_is_costed_behind_its_chips_caches():
    model, board = random_model([30, 10, 2], classes=True), "virtual:nucleo-f401re"
    costed = BoardBudget.on(board, Gates(), None).confirmed(model)
    (benched,) = bench(model, [board], BenchOptions(vectors=4)).runs
    assert costed.call.flash == benched.call.flash
    assert costed.call.median == pytest.approx(benched.call.median, rel=0.05)
