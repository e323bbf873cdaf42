"""What a user asks of an import."""

from collections.abc import Sequence
from dataclasses import dataclass

from intnn.schema import Label, Task


@dataclass(frozen=True)
class ImportChoices:
    labels: Sequence[Label] = ()
    task: Task | None = None
    seed: int = 0
    # The rest are for a dense network, which is trained again. They mean what they do for `train`.
    weights: int | str = "int8"
    activation_bits: int | None = None
    effort: str = "normal"
    threads: int | None = None
