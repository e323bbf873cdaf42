"""Refuses a rival that is not declared as it would be called. C would let it run, and its figures would be nonsense."""

from typing import Any

import numpy as np

from intnn.bench.rival import Rival
from intnn.errors import InputError
from intnn.image.signature import CType, Signature


def check_signature(rival: Rival, found: Signature, takes: np.dtype[Any], gives: np.dtype[Any]) -> None:
    if rival.gives == "class":
        wanted = f"int {rival.function}(const {_c_name(takes)} *)"
        fits = _all_point_to(found.parameters, [takes]) and _is_integer(found.result)
    else:
        wanted = f"void {rival.function}(const {_c_name(takes)} *, {_c_name(gives)} *)"
        fits = _all_point_to(found.parameters, [takes, gives])
    if not fits:
        raise InputError(f"it would be called as {wanted}, and is declared otherwise; {_advice(rival, found)}")


def _all_point_to(parameters: tuple[CType, ...], wanted: list[np.dtype[Any]]) -> bool:
    """A pointer to void or to a structure may be to anything."""
    return len(parameters) == len(wanted) and all(
        it.is_pointer and (it.size is None or (it.is_float, it.size) == (dtype.kind == "f", dtype.itemsize))
        for it, dtype in zip(parameters, wanted, strict=True)
    )


def _is_integer(result: CType) -> bool:
    return result.size is not None and not (result.is_float or result.is_pointer)


def _advice(rival: Rival, found: Signature) -> str:
    floats = np.dtype(np.float32)
    gives = None
    if _all_point_to(found.parameters, [floats, floats]):
        gives = "values"
    elif _all_point_to(found.parameters, [floats]) and _is_integer(found.result):
        gives = "class"
    if gives is None or (rival.takes, rival.gives) == ("floats", gives):
        return "wrap it in such a function, or say in a TOML file what it takes and gives"
    return f'name it in a TOML file with takes = "readings" and gives = "{gives}"'


def _c_name(dtype: np.dtype[Any]) -> str:
    return "float" if dtype.kind == "f" else f"{dtype.name}_t"
