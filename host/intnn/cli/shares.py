"""Shares as users type them, such as an accuracy or a rate of false alarms."""

from collections.abc import Iterable

from intnn.errors import InputError


def parse_share(text: str) -> float:
    """`0.95`, `95%` and `95` are the same."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise InputError(f"{text!r} is not a share; write 0.95 or 95%")
    return round(number / 100, 12) if number > 1 or "%" in text else number


def parse_recalls(texts: Iterable[str]) -> dict[str, float]:
    """Each is `LABEL=SHARE`, or a bare share for every class."""
    return {label: parse_share(share) for label, _, share in (text.rpartition("=") for text in texts)}
