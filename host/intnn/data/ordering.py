"""A column as values that sort rightly: for hold-outs by time and by group, and for the clocks of recordings."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.cells import Kind
from intnn.data.column import Column

_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d")


def sortable(column: Column) -> NDArray[Any]:
    """Floats for numbers, datetime64 in UTC for dates, and otherwise folded text."""
    if column.kind is Kind.NUMBER and not column.has_words:
        return column.numbers
    if column.kind is Kind.DATE:
        return dates_in(column)
    return np.array(list(column.spellings), object)[column.categories[1]]


def dates_in(column: Column, *, any_day: bool = False) -> NDArray[np.datetime64]:
    """In UTC, with NaT for a gap. With `any_day`, 03/04 is not refused, for a caller that needs only the times."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    codes, spellings = pd.factorize(column.cells, use_na_sentinel=False)
    values = [str(spelling).strip() for spelling in spellings]
    day_first = _is_day_first(column, values, codes, any_day)
    # A column in one format is read many times as fast as one whose values must each be worked out.
    for form in filter(None, ("ISO8601", "%H:%M:%S.%f", guess_datetime_format(values[0], dayfirst=day_first))):
        with suppress(ValueError):
            return np.asarray(pd.to_datetime(values, format=form, utc=True).tz_localize(None))[codes]
    dates = pd.to_datetime(values, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    if (unread := np.asarray(dates.isna())[codes] & ~column.gaps).any():
        raise column.error(unread.argmax(), f"{column.quote(unread.argmax())} is not a date")
    return np.asarray(dates.tz_localize(None))[codes]


def _is_day_first(column: Column, values: list[str], codes: NDArray[np.intp], any_day: bool) -> bool:
    """Proved by a number above 12, or by the dots of 01.02.2024."""
    matches = [match for value in values if (match := _DAY_AND_MONTH.match(value))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in matches)
    month_first = any(int(match[3]) > 12 for match in matches)
    is_unproved = not (day_first or month_first or any_day)
    has_others = day_first and (month_first or any(re.match(r"\d{4}", value) for value in values))
    if matches and (is_unproved or has_others):
        row = (codes == values.index(matches[0].string)).argmax()
        raise column.error(row, f"{column.quote(row)} could be day first or month first; write dates as YYYY-MM-DD")
    return day_first
