"""Names of two parts, such as walk_alice, of which only one may be the label."""

import re
from collections import Counter
from collections.abc import Sequence

PARTS = ("prefix", "suffix")
# A name is cut at its last separator or else at its first, since a label may be several words.
_CUTS = (re.compile(r"(.*[^-_ ])[-_ ]+([^-_ ]+)"), re.compile(r"([^-_ ]+)[-_ ]+(.*[^-_ ])"))
# These words tell classes apart, as in swipe_left and tilt_left, and never people or places.
_QUALIFIER = re.compile(
    r"(?i)left|right|up|down|(?:up|down)stairs|(?:for|back)wards?|front|back|in|out|on|off|open|closed?|"
    r"fast|slow|low|mid|medium|high|short|long|c?cw|[xyz]"
)


def parts_of(names: Sequence[str]) -> dict[str, list[str]]:
    """Each name's `prefix` and `suffix`, or nothing if some name has only one part."""
    splits = ([match.groups() for name in names if (match := cut.fullmatch(name))] for cut in _CUTS)
    ways = [
        {part: [pair[place] for pair in pairs] for place, part in enumerate(PARTS)}
        for pairs in splits
        if pairs and len(pairs) == len(names)
    ]
    return min(ways, key=lambda parts: sum(len(set(texts)) for texts in parts.values()), default={})


def are_ambiguous(parts: dict[str, list[str]]) -> bool:
    """Whether each part recurs beside different others, so that either could be the label, or both together."""
    if not parts or any(all(map(_QUALIFIER.fullmatch, texts)) for texts in parts.values()):
        return False
    pairs = set(zip(*parts.values(), strict=True))
    return all(max(Counter(texts).values()) > 1 for texts in zip(*pairs, strict=True))


def possible_parts(name: str, part: str) -> list[str]:
    """What the `prefix` or the `suffix` of one name could be. Any other part has none."""
    return [match[1 + PARTS.index(part)] for cut in _CUTS if part in PARTS and (match := cut.fullmatch(name))]
