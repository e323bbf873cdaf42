"""Which fields of a log's rows are data, and what they are called."""

import re
from itertools import groupby, pairwise

from intnn.data.captured.fields import NUMBER_MARK, Field, follows_as_unit
from intnn.data.captured.rows import NEARLY_ALL
from intnn.data.cells import Kind, kind_of, number_in
from intnn.data.layout import reads_as_message
from intnn.errors import InputError

_TIME_NAME = re.compile(r"(?i)t|.*(?:time|stamp|millis|ms|tick|index|sample|count).*")


def choose_columns(source: str, typical: list[Field], rows: list[list[Field]], values: list[list[str]]) -> list[int]:
    """Returns the indexes of the fields that are data, unlike units, fixed words and a leading time stamp."""
    kept: list[int] = []
    for index, field in enumerate(typical):
        texts, cells = {fields[index].pattern for fields in rows}, [row[index] for row in values]
        following = typical[index + 1] if index + 1 < len(typical) else None
        if follows_as_unit(typical, index) and len(texts) > 1 and len({text[-1:] for text in texts}) == 1:
            raise InputError(f"{source} gives one value in several units ({', '.join(sorted(texts))}); print it in one")
        if field.is_word and not field.key and len(texts) == 1 and not _stands_alone(typical, index):
            continue
        if following and not field.key and _is_stamp(typical, index, cells, is_first=not kept):
            continue
        kept.append(index)
    return kept


def _stands_alone(typical: list[Field], index: int) -> bool:
    """Tells a word that is a value, such as the label in a log of one class, from a tag, a unit or part of a key."""
    if follows_as_unit(typical, index):
        return False
    has_keys = any(field.key for field in typical[1:])
    if index == len(typical) - 1:
        return bool(typical[index].before) or not has_keys
    return bool(re.search("[,;|\t]", typical[index + 1].before)) or (index > 0 and not has_keys)


def _is_stamp(typical: list[Field], index: int, cells: list[str], *, is_first: bool) -> bool:
    """Finds a time or a counter that is set off from the data, as in `1200: 3,4`, and the 2 in `Sensor 2: 7`."""
    after = typical[index + 1].before
    if f"{NUMBER_MARK}:{NUMBER_MARK}" in typical[index].pattern or all(kind_of(cell) is Kind.DATE for cell in cells):
        return is_first and not re.search("[,;|]", after)
    if not typical[index].is_number or len(cells) < 2:
        return False
    if ":" in after and len(set(cells)) == 1:
        return True
    if not is_first:
        return False
    later = {field.before for field in typical[index + 2 :]}
    is_set_off = bool(re.search(r"[:>\])]", after)) or (after not in later and later != set() and after != ",")
    times = [number_in(re.sub(r"[a-z]*$", "", cell)) or 0 for cell in cells]
    rises = sum(earlier < later for earlier, later in pairwise(times))
    return is_set_off and rises >= NEARLY_ALL * (len(times) - 1)


def names_from_keys(source: str, typical: list[Field], kept: list[int], values: list[list[str]]) -> list[str]:
    """A key before several numbers names them all, unless it is only a tag before the whole line."""
    owners: list[int | None] = []
    for index in kept:
        continues = bool(owners) and typical[index].is_number
        owners.append(index if typical[index].key else owners[-1] if continues else None)
    groups = [(owner, len(list(members))) for owner, members in groupby(owners)]
    sizes = [size for owner, size in groups if owner is not None]
    if not sizes or (len(sizes) == 1 and groups[0][0] is not None and len(kept) > 1):
        return []
    whole = all(re.fullmatch(r"-?\d+", row[index]) for row in values for index in kept if typical[index].is_number)
    if whole and set(sizes) <= {1, 2} and 2 * sizes.count(2) > len(sizes) > 1:
        raise InputError(
            f"{source}: after each key, a comma could be a decimal mark or separate two values; "
            "print decimal points, or give each value a key of its own"
        )
    names = []
    for owner, size in groups:
        key = "" if owner is None else _full_key(typical, owner, kept)
        names += [f"{key} {number}" if key and size > 1 else key for number in range(1, size + 1)]
    return [name or f"value {number}" for number, name in enumerate(names, 1)]


def _full_key(typical: list[Field], index: int, kept: list[int]) -> str:
    """Includes the fixed word before the key, as in `Gyro X: 3`."""
    key, earlier = typical[index].key.replace(f"[{NUMBER_MARK}]", ""), index - 1
    is_part = index > 0 and earlier not in kept and typical[earlier].is_word and not typical[index].before
    return f"{typical[earlier].pattern} {key}" if is_part and not follows_as_unit(typical, earlier) else key


def names_in(line: str, width: int) -> list[str]:
    """Returns the names in a line above the data, if it is a header for so many columns."""
    line = re.sub(r"^\s*(?:[\d:./T -]+\s)?(?:\w+: |#)?", "", line).strip().rstrip(",;|")
    line = line[1:-1] if re.fullmatch(r"[(\[<].*[)\]>]", line) else line
    names = [name.strip(" \"'") for name in re.split(r"[,;|\t]" if re.search(r"[,;|\t]", line) else " +", line)]
    if len(names) == width + 1 and _TIME_NAME.fullmatch(names[0]):
        names = names[1:]
    are_names = all(kind_of(name) is Kind.TEXT and not re.search(r"[:=] ?-?\d", name) for name in names)
    return names if len(set(names)) == len(names) == width and are_names and not reads_as_message(names, width) else []
