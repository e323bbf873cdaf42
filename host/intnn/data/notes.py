"""Saying what was read."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from intnn.data.column import Place
from intnn.data.table import Table, listing
from intnn.wording import counted


def describe_source(table: Table, rows: int) -> str:
    header = "with a header" if table.named else "no header"
    comma = ", decimal commas" if table.origin.decimal_marks == {","} else ""
    return f"Read {counted(rows, 'row')} from {table.origin.source} ({table.form}{comma}, {header})"


def describe_skipped(skipped: Mapping[str, Sequence[Place]], unit: str) -> list[str]:
    return [f"Skipped {counted(len(lines), unit)} ({reason}): {listing(lines)}" for reason, lines in skipped.items()]


def describe_dropped(reasons: Mapping[str, str]) -> list[str]:
    dropped = defaultdict(list)
    for name, reason in reasons.items():
        dropped[reason].append(name)
    return [f"Dropped {listing(names, 30)} ({reason})" for reason, names in dropped.items()]


def describe_target(targets: Sequence[str], task: str, inferred_from: str | None) -> str:
    how = f", inferred from its {inferred_from}; --task chooses" if inferred_from else ""
    return f"Target: {listing(targets)} ({task}{how})"


def describe_training(table: Table, summary: Mapping[str, Any], skipped: Mapping[str, Sequence[Place]]) -> list[str]:
    features = [
        f"{feature['name']} (text: {listing(feature['categories'], 6)})" if feature["categories"] else feature["name"]
        for feature in summary["features"]
    ]
    labels = [f"{label['label']} ({label['rows']:,})" for label in summary["labels"]]
    target = describe_target(summary["targets"], summary["task"], summary["task_inferred_from"])
    return [
        describe_source(table, summary["rows"]),
        *describe_skipped(skipped, table.origin.unit),
        f"Using {counted(len(features), 'column')}: {listing(features, 30)}",
        *describe_dropped(summary["dropped"]),
        *(f"Read as one value: {listing(list(map(repr, texts)))}" for texts in summary["merged"]),
        *(
            f"{name} is read as an amount; if its numbers only name things, pass --category {shlex.quote(name)}"
            for name in summary["maybe_categories"]
        ),
        *([target] if summary["task"] != "anomaly" else []),
        *([f"Labels: {listing(labels, 30)}"] if summary["task"] == "classification" else []),
    ]
