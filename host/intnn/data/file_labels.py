"""Labels that the names of files, or of their folders, give to the rows in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from intnn.data.cells import Kind, fold
from intnn.data.column import Column
from intnn.data.compressed import unpacked_name
from intnn.data.name_parts import are_ambiguous, parts_of, possible_parts
from intnn.data.roles import has_class_name, is_whole
from intnn.data.table import Table, listing
from intnn.errors import InputError
from intnn.schema import Label

_TAKE_NUMBER = re.compile(r"(?i)(?:[-_ ]+(?:take|trial|rep))?[-_ (]*\d[-\d_ T]*\)?$")
# A date, or the number of a person or a take, may come before the label. A bare number may itself be the label.
_LEADING_NUMBER = re.compile(
    r"(?i)(?:\d{4}-?\d\d-?\d\d[-\d_ T]*|(?:[sp]|subj|subject|person|participant|user|take|trial|run|session)[-_ ]?\d+)"
    r"[-_ ](?=[^\W\d_])"
)
_EDGE_IMPULSE_NAME = re.compile(r"(\d+\.\d+|[^.]+)\.(?:.*\.)?\d(?=\d*[a-z])[0-9a-z]{7}(?:\..*)?")  # LABEL.ID
# Numbers after these words tell classes apart. After others, as in day1 and day2, they only count the files.
_NUMBERED_CLASS = re.compile(r"(?i)(?:class|label|gesture|digit|fault|state|activity)[-_ ]?\d+|\d\d?")
_PART_OF_A_SPLIT = re.compile(r"(?i)train(?:ing)?|test(?:ing)?|val(?:id|idation)?")
_MOST_NUMBERED_CLASSES = 10
SAVED_TAKE = re.compile(r"take-(\d{3,})")  # `intnn record` names its files so, in a folder that is their exact label.


def label_for_training(table: Table, targets: Sequence[str | int]) -> Table:
    """Adds a last column of labels from the files' names, if the files have no target of their own."""
    name = str(targets[0]) if targets else None
    if not table.origin.files or (table.find(name) if name else _has_own_labels(table)):
        return table
    labels = labels_of_files(table.origin.files, name)
    return with_labels(table, name or "label", labels) if labels else table


def labels_of_files(files: Sequence[str], target: str | None) -> list[str]:
    """Returns a label for each file, or nothing if neither their names nor their folders' tell classes apart.

    A target called `file` or `folder` chooses between the two, and one called `label` leaves that choice to us.
    One called `prefix` or `suffix` takes only that part of each label.
    """
    paths = [Path(file).absolute() for file in files]
    stems, folders = [_stem(path) for path in paths], [path.parent.name for path in paths]
    by_file = _classes_of_files(paths)
    labels = _classes_of_folders(paths) or by_file or _classes_in([path.parent.parent.name for path in paths])
    choices = {"file": by_file or stems, "folder": folders, "label": labels or stems}
    return (choices | parts_of(labels)).get(fold(target), []) if target else labels


def label_parts(files: Sequence[str]) -> dict[str, list[str]]:
    """The two parts of each file's label, if all have two."""
    return parts_of(labels_of_files(files, None))


def check_default_labels(files: Sequence[str]) -> list[str]:
    """Refuses labels like walk_alice, which may hold more than the class.

    Returns a note if every folder holds files of the same names, as alice/wave.csv does, and wave/alice.csv too.
    """
    paths = [Path(file).absolute() for file in files]
    are_exact = _are_exported(paths) or all(SAVED_TAKE.fullmatch(_stem(path)) for path in paths)
    if not are_exact and are_ambiguous(parts := label_parts(files)):
        options = {**parts, "label": labels_of_files(files, None)}
        ways = [f"--target {name} for {listing(sorted(set(texts)), 4)}" for name, texts in options.items()]
        raise InputError(
            f"names like {options['label'][0]} have two parts, so say which is the label: {'; '.join(ways)}"
        )
    by_folder, by_file = _classes_of_folders(paths), _classes_of_files(paths)
    if not (by_folder and by_file) or all(map(str.isdecimal, by_file)):
        return []
    if len(set(zip(by_folder, by_file, strict=True))) < len(set(by_folder)) * len(set(by_file)):
        return []
    others = listing(sorted(set(by_file)), 6)
    return [f"The labels are the folders' names; for the files' ({others}), pass --target file"]


def has_class_folders(files: Sequence[str]) -> bool:
    return bool(_classes_of_folders([Path(file).absolute() for file in files]))


def _classes_of_folders(paths: Sequence[Path]) -> list[str]:
    folders = [path.parent.name for path in paths]
    are_saved_takes = len(set(folders)) > 1 and all(SAVED_TAKE.fullmatch(_stem(path)) for path in paths)
    return folders if are_saved_takes else _classes_in(folders)


def _classes_of_files(paths: Sequence[Path]) -> list[str]:
    stems = [_stem(path) for path in paths]
    return stems if len(set(stems)) > 1 and _are_exported(paths) else _classes_in(stems)


def _are_exported(paths: Sequence[Path]) -> bool:
    return all(_EDGE_IMPULSE_NAME.fullmatch(unpacked_name(path).stem) for path in paths)


def label_like_model(table: Table, name: str, known: Sequence[Label]) -> Table:
    """Adds a last column of labels, if the files' or their folders' names are among those that a model knows."""
    labels = known_labels_of_files(table.origin.files or [table.origin.source], known, name)
    return with_labels(table, name, labels) if labels else table


def known_labels_of_files(files: Sequence[str], known: Sequence[Label], target: str = "") -> list[str]:
    """Returns a label for each file, or nothing if none of them is named after a known label.

    A model whose target is `prefix` or `suffix` learned only that part of each name.
    """
    paths = [Path(file).absolute() for file in files]
    wanted = {fold(str(label)) for label in known}
    labels = [next((text for text in _names_of(path, fold(target)) if fold(text) in wanted), "") for path in paths]
    if any(labels) and not all(labels):
        stranger = files[labels.index("")]
        raise InputError(f"{stranger} is not named after any of the model's labels, which are {listing(known)}")
    return labels if all(labels) else []


def _names_of(path: Path, part: str) -> Iterator[str]:
    for name in _stem(path), path.parent.name, path.parent.parent.name:
        for text in name, _without_leading_number(name):
            yield text
            yield (bare := _TAKE_NUMBER.sub("", text))
            yield from possible_parts(bare, part)


def _without_leading_number(name: str) -> str:
    return name[match.end() :] if (match := _LEADING_NUMBER.match(name)) else name


def _stem(path: Path) -> str:
    """A name ends at its first dot, unless that is a decimal point."""
    name = unpacked_name(path).stem
    if exported := _EDGE_IMPULSE_NAME.fullmatch(name):
        return exported[1]
    return re.split(r"(?<!\d)\.|\.(?!\d)", name)[0]


def _classes_in(names: Sequence[str]) -> list[str]:
    """Returns a class for each name, or nothing if the names only count the files, as day1 and day2 do."""
    if all(map(_LEADING_NUMBER.match, names)):
        names = list(map(_without_leading_number, names))
    numbered = all(map(_TAKE_NUMBER.search, names))
    bare = [_TAKE_NUMBER.sub("", name) for name in names]
    if len(set(names)) == 1 or all(map(_PART_OF_A_SPLIT.fullmatch, names)):
        return []
    if len(set(bare)) == 1:
        return list(names) if all(map(_NUMBERED_CLASS.fullmatch, names)) else []
    # Without a number in every name, walk2 is only a second take if there is a plain walk beside it.
    return [short if short and (numbered or short in names) else name for name, short in zip(names, bare, strict=True)]


def _has_own_labels(table: Table) -> bool:
    last = table.columns[-1]
    if last.kind is Kind.TEXT or any(map(has_class_name, table.columns)) or fold(last.name) == "target":
        return True
    if last.kind is not Kind.NUMBER or not is_whole(last):
        return False
    values = np.unique(last.numbers[~last.gaps])
    return 1 < len(values) <= _MOST_NUMBERED_CLASSES and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def with_labels(table: Table, name: str, labels: Sequence[str]) -> Table:
    files = table.origin.file_of_row
    cells = np.array(labels, object)[np.zeros(len(table), np.intp) if files is None else files]
    columns = (*table.columns, Column(name, cells, table.origin, categorical=True))
    return replace(table, columns=columns, target_count=1, form=f"{table.form}, labelled by file name")
