import re
from pathlib import Path

import pytest

from tests.tables import machines

TRAIN = "train t.csv -o m.json --effort quick --hidden 8"


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ("", r"TRAINED: \d+\.\d\d% right on 60 held-out rows"),
        ("--holdout 0", "CAUTION: no rows were held out, so the score on new ones is not known"),
        ("--target heat", r"TRAINED: worst error \S+, RMSE \S+ on 60 held-out rows"),
    ],
)
def test_training_leads_with_its_verdict(cli, options, verdict):
    table = machines()
    if "heat" in options:
        table["heat"] = table.load + 20 * table.airflow
    table.to_csv("t.csv", index=False)
    assert re.fullmatch(verdict, cli(f"{TRAIN} {options}").out.splitlines()[0])


def test_a_detectors_verdict_is_its_false_alarms(cli):
    machines().drop(columns="state").to_csv("t.csv", index=False)
    verdict = cli("train t.csv -o m.json --task anomaly").out.splitlines()[0]
    assert re.fullmatch(r"TRAINED: \d\.\d\d% false alarms on 60 held-out rows", verdict)


def test_the_page_has_the_verdict_with_its_warnings_then_the_costs_then_the_scores(cli):
    table = machines()
    table.loc[::75, "state"] = "rare"
    table.to_csv("t.csv", index=False)
    cli(f"{TRAIN} --report r.html")
    banner, _, rest = Path("r.html").read_text().partition("</h1>")[2].partition("</div>")
    assert "<b>CAUTION</b>" in banner
    assert "of class &#39;rare&#39;" in banner
    call = cli("inspect m.json --core cortex-m0 --wait-states 0 --json").json
    costs = f"<td>{call['cycles']:,} modelled cycles</td><td>{call['flash']:,}</td><td>{call['ram']:,}</td>"
    assert rest.index(costs) < rest.index("Held-out rows")
