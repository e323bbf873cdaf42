"""Which of a log's lines are rows of data, and which are messages or damaged."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from intnn.data.captured.fields import Field
from intnn.data.cells import Kind, kind_of
from intnn.errors import InputError

NEARLY_ALL = 0.9
FEW_LINES = 8  # So few lines of another shape are messages, however short the log is.
# In a long log there may be more: this share of its rows, which is larger if they have few numbers beside a row's.
_SHARE_OF_LIKE_LINES, _SHARE_OF_SHORT_LINES = 0.1, 0.5

_Parsed = dict[str, tuple[list[Field], str]]  # what `parse_fields` gives, by pattern


@dataclass(frozen=True)
class _LineShape:
    """What the lines of one print statement have in common."""

    keys: tuple[str, ...]  # one for each field, which is blank where it has none
    punctuation: str


def with_tags_as_fields(parsed: _Parsed, patterns: Sequence[str]) -> _Parsed:
    """Makes a field of the tag in `idle: 1,2,3` and `walk: 4,5,6`, where tags come in runs as labels do."""
    tags = {
        pattern: fields[0].key
        for pattern, (fields, _) in parsed.items()
        if fields and fields[0].key and all(field.is_number for field in fields) and not any(f.key for f in fields[1:])
    }
    sequence = [tags[pattern] for pattern in patterns if pattern in tags]
    frequent = {tag for tag, count in Counter(sequence).items() if count > 2}
    sequence = [tag for tag in sequence if tag in frequent]
    takes_turns = sum(earlier != later for earlier, later in pairwise(sequence)) > NEARLY_ALL * len(sequence)
    if len(frequent) < 2 or takes_turns:
        return parsed
    relabelled = dict(parsed)
    for pattern, tag in tags.items():
        if tag in frequent:
            (first, *rest), marks = parsed[pattern]
            relabelled[pattern] = [replace(first, key=""), *rest, Field(tag, 0, before=",")], marks
    return relabelled


def choose_rows(
    source: str, parsed: _Parsed, counts: Counter[str], patterns: list[str], lines: Sequence[str]
) -> dict[str, list[Field]]:
    """Returns the fields of each pattern that is a row of data, in the order of the shape with the most numbers."""
    by_shape: defaultdict[_LineShape, list[str]] = defaultdict(list)
    for pattern, (fields, marks) in parsed.items():
        if any(field.is_number for field in fields):
            punctuation = "".join(field.before for field in fields) + marks
            by_shape[_LineShape(tuple(field.key for field in fields), re.sub("\t+", "\t", punctuation))].append(pattern)
    if not by_shape:
        raise InputError(f"{source} has no line of numbers")
    sizes = {shape: sum(counts[pattern] for pattern in members) for shape, members in by_shape.items()}
    commonest = {shape: max(members, key=counts.__getitem__) for shape, members in by_shape.items()}
    numbers = {shape: sum(field.is_number for field in parsed[pattern][0]) for shape, pattern in commonest.items()}
    main = max(by_shape, key=lambda shape: sizes[shape] * numbers[shape])
    typical = parsed[commonest[main]][0]

    rows: dict[str, list[Field]] = {}
    for shape, members in by_shape.items():
        matched = {pattern: _match_fields(parsed[pattern][0], typical, shape == main) for pattern in members}
        rows |= {pattern: fields for pattern, fields in matched.items() if fields}
        # Status lines are skipped, but a second stream of readings must not be lost as if it were those.
        share = _SHARE_OF_LIKE_LINES if 2 * numbers[shape] > numbers[main] else _SHARE_OF_SHORT_LINES
        if any(matched.values()) or sizes[shape] <= min(max(FEW_LINES, share * sizes[main]), max(sizes[main] - 2, 1)):
            continue
        # Boot lines come back with each reset, but say the same each time.
        different = len({line for line, pattern in zip(lines, patterns, strict=True) if pattern in matched})
        if different > FEW_LINES or sizes[shape] > NEARLY_ALL * sizes[main] - 1:
            first, second = sorted(patterns.index(commonest[each]) + 1 for each in (main, shape))
            raise InputError(
                f"{source} has two kinds of line with numbers, such as lines {first} and {second}; "
                "print all the values of one example on one line, or delete the lines that are not examples"
            )
    return rows


def _match_fields(fields: list[Field], typical: list[Field], same_shape: bool) -> list[Field] | None:
    """Returns a line's fields in the typical line's order, or None if it is no row."""
    if same_shape:
        # One odd field is a fault in a row, which gets a message later. With more, the line is something else.
        pairs = zip(fields, typical, strict=True)
        odd = sum(field.is_word != model.is_word and kind_of(field.pattern) is not Kind.GAP for field, model in pairs)
        return fields if odd < 2 or any(field.key for field in fields[1:]) else None
    # Where every value has a key of its own, lines may order them differently, add some, or leave some out.
    keys, by_key = [field.key.lower() for field in typical], {field.key.lower(): field for field in fields}
    if "" in (*keys, *by_key) or len(set(keys)) < len(keys) or len(by_key) < len(fields):
        return None
    if by_key.keys() >= set(keys) or (by_key.keys() < set(keys) and 2 * len(by_key) > len(keys)):
        return [by_key.get(key, Field("", 0, key)) for key in keys]
    return None


def is_damaged_row(fields: list[Field], typical: list[Field]) -> bool:
    numbers = sum(field.is_number for field in fields)
    has_known_keys = all(any(model.key.endswith(field.key) for model in typical) for field in fields if field.key)
    return has_known_keys and numbers > 0 and 3 * numbers >= 2 * len(fields)
