"""Checking the numbers that a model is made from and applied to."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intnn.errors import InputError

INT8_MIN, INT8_MAX = -128, 127
INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1

Integers = NDArray[Any]  # These are int64, but NumPy's stubs lose that type through arithmetic.
Reals = NDArray[np.float64]


def numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
        return array if array.dtype.kind in "iuf" else array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be a rectangular array of numbers: {error}") from error


def one_each(values: ArrayLike, count: int, what: str) -> NDArray[Any]:
    """`count` finite numbers; a single one stands for all."""
    array = numbers(values, what)
    if array.shape not in ((), (count,)):
        raise InputError(f"expected {count} {what}, got the shape {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{what} must be finite")
    return np.broadcast_to(array, (count,))


def whole_numbers(values: ArrayLike, low: int, high: int, what: str) -> Integers:
    """A read-only copy, wide enough that the proof's own sums cannot overflow."""
    array = numbers(values, what)
    is_whole = array.dtype.kind in "iu" or (array == np.round(array)).all()
    if array.size and not (is_whole and low <= array.min() and array.max() <= high):
        wrong = (array < low) | (array > high) | (array != np.round(array))
        raise InputError(f"{what} must be whole numbers from {low} to {high}; found {array[wrong][0]}")
    result = array.astype(np.int64, order="C")
    result.flags.writeable = False
    return result


def check_int8(value: int, what: str) -> None:
    if not INT8_MIN <= value <= INT8_MAX:
        raise InputError(f"{what} must be from {INT8_MIN} to {INT8_MAX}, not {value}")


def rows_of(values: ArrayLike, width: int, what: str) -> NDArray[Any]:
    """One row of `width` numbers, or many."""
    array = numbers(values, what)
    if array.ndim not in (1, 2) or array.shape[-1] != width:
        raise InputError(f"the model takes rows of {width} {what}; got the shape {array.shape}")
    return array
