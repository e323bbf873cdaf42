"""Ways to alter a copy of a window, so that it is as it might have been recorded another time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Indexes
from intnn.signal.front_end import FrontEnd

_SHORTEST_SOUND = 512  # A shorter window has pieces that are too short to hold a pitch.
_PIECES = 32
_ECHOES = (0.7, 0.4)  # These are the greatest shares of the last two samples that colouring adds to each.
_GYROSCOPE = re.compile(r"(?i)^[gw]|gyr|rot")


@dataclass(frozen=True)
class Augmentation:
    """Each figure is the most by which a copy may differ, either way. The fields' names describe it to the user."""

    shifted: float = 0  # by a share of the window
    stretched: float = 0  # by a share of the duration
    paced: float = 0  # This stretches by moving whole pieces, which keeps the pitch.
    scaled: float = 0  # by a share of each channel's distance from its mean in the window
    coloured: bool = False  # by a random filter, as by another microphone or mounting
    tilted: float = 0  # by about this many radians round each axis of the sensor
    mirrored: str = ""  # Half of the copies are mirrored along this axis, as if they were of the other arm.

    def __bool__(self) -> bool:
        return self != UNALTERED

    def __str__(self) -> str:
        return ", ".join(field.name for field in fields(self) if getattr(self, field.name)) or "none"

    def places(self, halves: Indexes, window: int, random: np.random.Generator) -> tuple[Indexes, Indexes]:
        """How far each copy's middle moves, and where its samples lie from there. `halves` samples come before it."""
        shifts, stretches = random.uniform(-1, 1, (2, len(halves))) * [[self.shifted], [self.paced or self.stretched]]
        pieces, in_piece = np.divmod(np.arange(window), piece := max(window // _PIECES, 1) if self.paced else 1)
        offsets = np.rint((pieces * piece - halves[:, None]) * (1 + stretches[:, None])).astype(np.intp)
        return np.rint(shifts * window).astype(np.intp), offsets + in_piece

    def alter(self, readings: NDArray[Any], names: Sequence[str], random: np.random.Generator) -> None:
        """Changes windows of (window, sample, channel) in place."""

        def drawn(most: float, channels: int = 1) -> NDArray[Any]:
            return random.uniform(-most, most, (len(readings), 1, channels)).astype(readings.dtype)

        if self.scaled or self.coloured:
            swings = readings - readings.mean(axis=1, keepdims=True)
            readings += swings * (drawn(self.scaled / 2) + drawn(self.scaled, len(names)))
            for delay, most in enumerate(_ECHOES if self.coloured else (), 1):
                readings[:, delay:] += swings[:, :-delay] * drawn(most)
        if self.tilted:
            _turn(readings, _sensors(names), drawn(self.tilted, 3))
        if self.mirrored:
            readings *= np.where(drawn(1) > 0, _mirror_signs(names, self.mirrored), 1).astype(readings.dtype)


def alterations_for(front_end: FrontEnd) -> Iterator[list[dict[str, Any]]]:
    """What is worth trying, in order. Each list has rival changes to an augmentation's fields."""
    yield [{"shifted": 1 / 8}]
    if _sensors(front_end.channel_names):
        yield [{"mirrored": axis} for axis in "xyz"]
        yield [{"tilted": 0.25}, {"tilted": 0.5}]
    yield [{"scaled": 0.3}]
    yield [{"stretched": 0.25}, {"paced": 0.25}] if front_end.window >= _SHORTEST_SOUND else [{"stretched": 0.25}]
    yield [{"coloured": True}]


def _sensors(names: Sequence[str]) -> list[slice]:
    """The channels that seem to be the three axes of one sensor. Validation shows it if they are not."""
    folded = [name.lower() for name in names]
    named = [
        first for first, name in enumerate(folded) if "x" in name and folded[first : first + 3] == _axes_like(name)
    ]
    unnamed = range(0, len(names), 3) if len(names) in (3, 6, 9) else ()
    return [slice(first, first + 3) for first in named or unnamed]


def _axes_like(name: str) -> list[str]:
    before, _, after = name.rpartition("x")
    return [before + axis + after for axis in "xyz"]


def _mirror_signs(names: Sequence[str], axis: str) -> NDArray[Any]:
    """A mirror reverses a movement along its axis, and a rotation round each of the other two."""
    signs, sensors = np.ones(len(names)), _sensors(names)
    gyroscopes = [sensor for sensor in sensors if _GYROSCOPE.search(names[sensor.start])] or sensors[1:2]
    for sensor in sensors:
        signs[sensor] = [-1 if (each == axis) != (sensor in gyroscopes) else 1 for each in "xyz"]
    return signs


def _turn(readings: NDArray[Any], sensors: Sequence[slice], angles: NDArray[Any]) -> None:
    """Turns each window in place, by Cayley's formula. Sines and matrix products would vary by processor."""
    half = angles / 2
    turned = np.cross(half, np.eye(3))
    matrices = np.eye(3) + 2 * (turned + np.cross(half, turned)) / (1 + (half * half).sum(axis=2, keepdims=True))
    rows = matrices.astype(readings.dtype)[..., None]
    for sensor in sensors:
        x, y, z = np.moveaxis(readings[:, :, sensor], 2, 0).copy()
        for axis in range(3):
            readings[:, :, sensor.start + axis] = x * rows[:, 0, axis] + y * rows[:, 1, axis] + z * rows[:, 2, axis]


UNALTERED = Augmentation()
