"""Numbers and users' words as C text, and the templates that they go into."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import jinja2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from intnn.codegen.loops import loop_nest, strides_of
from intnn.model.activations import sigmoid_table
from intnn.model.affine import AffineScaling
from intnn.model.arrays import INT32_MIN, Integers
from intnn.model.scaling import InputScaling
from intnn.model.target_curve import OCTAVE_KNOTS, curve_tables

_FLOAT32_DIGITS = 9  # This many tell any two float32 values apart.
_PLAIN_IN_STRING = re.compile(rb"[ !#->@-\[\]-~]")  # This is printable ASCII, but for ", ? and the backslash.


def render(template: str, **values: object) -> str:
    return templates().get_template(f"{template}.j2").render(values)


def string_literal(text: object) -> str:
    """UTF-8 in octal escapes, which unlike hexadecimal ones cannot swallow the next character."""
    encoded = (bytes([byte]) for byte in str(text).encode(errors="replace"))
    return '"' + "".join(b.decode() if _PLAIN_IN_STRING.match(b) else f"\\{b[0]:03o}" for b in encoded) + '"'


def comment(text: object) -> str:
    """One line that cannot end a comment, open another or form a trigraph."""
    printable = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable)


def float_literal(value: float) -> str:
    largest = np.finfo(np.float32).max
    return f"{np.float32(np.clip(value, -largest, largest))!s}f"


def integer_literal(value: int) -> str:
    return "INT32_MIN" if value == INT32_MIN else str(value)


def _plus(value: int) -> str:
    """The text that adds it to a C expression."""
    return f" {'-' if value < 0 else '+'} {abs(value)}" if value else ""


def integer_type(values: ArrayLike) -> str:
    """The narrowest C type that holds them all."""
    return f"{_narrowest_type(values)}_t"


def integer_bytes(values: ArrayLike) -> int:
    return np.dtype(_narrowest_type(values)).itemsize


def _narrowest_type(values: ArrayLike) -> str:
    low, high = int(np.min(values)), int(np.max(values))
    names = ("int8", "uint8", "int16", "uint16", "int32", "uint32")
    return next(name for name in names if np.iinfo(name).min <= low and high <= np.iinfo(name).max)


def _ordered_bits(floats: NDArray[np.float32]) -> Integers:
    """Whole numbers that sort as the floats do: the bits of each magnitude, with the float's sign."""
    magnitudes = abs(floats).view(np.int32).astype(np.int64)
    return np.where(floats < 0, -magnitudes, magnitudes)


def _shortest_decimal(value: np.float32, towards: float, leeway: float) -> str:
    """The number with the fewest digits that is `value`, or lies within `leeway` of it on the side of `towards`."""
    with np.errstate(over="ignore"):
        for digits in range(1, _FLOAT32_DIGITS):
            rounded = float(f"{value:.{digits}g}")
            if 0 <= np.copysign(1, towards - value) * (float(np.float32(rounded)) - float(value)) <= leeway:
                return f"{rounded:.{_FLOAT32_DIGITS}g}"
    return f"{value:.{_FLOAT32_DIGITS}g}"


def _ranges(scaling: InputScaling | AffineScaling) -> Iterator[str]:
    """Each input's range in words. Scaling moves the ends out by up to one level, which only adds digits."""
    if isinstance(scaling, AffineScaling):
        yield from [f"{scaling.minimums[0]:.6g} to {scaling.maximums[0]:.6g}"] * len(scaling)
        return
    levels = np.ldexp(1.0, -scaling.exponents)
    for low, high, level in zip(*scaling.float_limits, levels.tolist(), strict=True):
        leeway = level if high > low else 0
        yield f"{_shortest_decimal(low, float(high), leeway)} to {_shortest_decimal(high, float(low), leeway)}"


def initializer(items: Iterable[str], per_line: int, indent: int = 0) -> str:
    words, margin = list(items), " " * indent
    lines = [", ".join(words[start : start + per_line]) for start in range(0, len(words), per_line)]
    if len(lines) == 1:
        return f"{{{lines[0]}}}"
    return "{\n" + "".join(f"{margin}    {line},\n" for line in lines) + margin + "}"


def _integers(values: ArrayLike, indent: int = 0) -> str:
    array = np.ravel(values)
    return initializer(map(integer_literal, array.tolist()), 20 if abs(array).max() < 1000 else 8, indent)


def _floats(values: ArrayLike, indent: int = 0) -> str:
    distinct, places = np.unique(np.ravel(values), return_inverse=True)
    literals = [float_literal(value) for value in distinct]
    return initializer((literals[place] for place in places.tolist()), 6, indent)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("intnn.codegen"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": comment,
        "string_literal": string_literal,
        "float_literal": float_literal,
        "integer_type": integer_type,
        "integers": _integers,
        "floats": _floats,
        "ordered_bits": _ordered_bits,
        "ranges": _ranges,
        "plus": _plus,
        "strides": strides_of,
        "picked": lambda items, indexes: [items[index] for index in indexes],
    }
    environment.globals |= {"sigmoid_table": sigmoid_table, "loop_nest": loop_nest}
    environment.globals |= {"curve_tables": curve_tables, "OCTAVE_KNOTS": OCTAVE_KNOTS}
    return environment
