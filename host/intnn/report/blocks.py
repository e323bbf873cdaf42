"""What a report is made of. Every string is plain text, which each renderer escapes in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Banner:
    """The verdict that a report leads with. PASSED and FAILED are for gates and budgets, which training has none of."""

    word: Literal["PASSED", "FAILED", "TRAINED", "CAUTION"]
    summary: str
    reasons: Sequence[str] = ()


@dataclass(frozen=True)
class TextBlock:
    lines: Sequence[str]
    title: str = ""
    warning: bool = False
    verbatim: bool = False  # A page keeps its spaces, which a compiler's messages need to point at a column.


@dataclass(frozen=True)
class TableBlock:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the leading ones, set to the left; the rest hold figures
    folded: bool = False  # A page shows only its title until the reader opens it.


@dataclass(frozen=True)
class Chart:
    """Drawn only where pictures can be shown."""

    title: str
    draw: Callable[["Figure"], None]
    inches: tuple[float, float] = (8, 3.5)


Block = Banner | TextBlock | TableBlock | Chart
