"""WAV files as recordings."""

import re
import struct
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from intnn.data import limits
from intnn.data.coding import indexes_in
from intnn.data.column import Column, Origin
from intnn.data.recordings.dividing import file_groupings
from intnn.data.recordings.rates import SOUND_RATE_TOLERANCE, check_stated_rates
from intnn.data.recordings.samples import Recordings
from intnn.data.training import labels_in
from intnn.errors import InputError
from intnn.schema import Feature, Label, Schema, Task
from intnn.wording import counted

_FULL_SCALE = 2**15
_ROOM_FOR_TAGS = 2**16  # in bytes


def read_sounds(source: str, files: Sequence[Path]) -> Recordings:
    """Each file is a recording, with no target as yet."""
    limits.check_size(source, sum(file.stat().st_size for file in files), limits.FILE_BYTES)
    names = list(map(str, files))
    rates, sounds = zip(*map(_read_sound, files), strict=True)
    check_stated_rates(list(zip(names, rates, strict=True)), SOUND_RATE_TOLERANCE)
    channels = sounds[0].shape[1]
    for name, sound in zip(names, sounds, strict=True):
        if sound.shape[1] != channels:
            raise InputError(
                f"{name} has {sound.shape[1]} channels, but {names[0]} has {channels}; "
                "files that are read together need the same channels"
            )
    columns = tuple(f"channel {number}" for number in range(1, channels + 1))
    return Recordings(
        source,
        f"{counted(len(files), 'WAV file')}, on the scale of 16-bit samples",
        Schema(tuple(map(Feature, columns)), (), columns=columns, named=False),
        np.concatenate(sounds, dtype=np.float32),
        np.r_[0, np.cumsum([len(sound) for sound in sounds])],
        names,
        None,
        float(rates[0]),
        file_groupings(names),
    )


def _read_sound(file: Path) -> tuple[int, NDArray[np.int16 | np.float32]]:
    from scipy.io import wavfile  # SciPy is slow to import, and only this format needs it.

    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):  # These are about tags.
            rate, sound = wavfile.read(file)
    except (ValueError, EOFError, struct.error, UnboundLocalError, ZeroDivisionError) as error:
        # SciPy explains a format that it does not read. Any other error is a slip of its own on a damaged file.
        if re.search("format|Unsupported", str(error)):
            raise InputError(f"{file} cannot be read as WAV ({error}); save it as uncompressed PCM") from None
        raise _unfinished(file) from None
    if file.stat().st_size > 2 * sound.nbytes + _ROOM_FOR_TAGS:  # The header leaves out most of the samples.
        raise _unfinished(file)
    if not sound.size or not rate:
        raise InputError(f"{file} holds no sound")
    sound = sound.reshape(len(sound), -1)
    if sound.dtype.kind == "f":
        if not np.isfinite(sound).all():
            raise InputError(f"{file} holds an infinity or a NaN")
        return rate, sound.astype(np.float32) * _FULL_SCALE
    if sound.dtype.kind == "u":  # 8-bit sound is unsigned.
        return rate, (sound.astype(np.int16) - 128) * 256
    return rate, sound if sound.itemsize == 2 else (sound / 256 ** (sound.itemsize - 2)).astype(np.float32)


def _unfinished(file: Path) -> InputError:
    return InputError(
        f"{file} is cut short or its header is unfinished, as when a recorder loses power; "
        "save it again with a sound editor"
    )


def with_file_targets(
    sounds: Recordings, name: str, texts: Sequence[str], task: Task | None, known: Sequence[Label] = ()
) -> Recordings:
    """Gives each sound its label, or for a regression its value. `known` are the labels of a trained model."""
    origin = Origin(sounds.source, np.arange(1, len(texts) + 1), "file")
    column, every = Column(name, np.array(texts, object), origin), np.ones(len(texts), bool)
    labels = () if task == "regression" else tuple(known) or labels_in(column, every)
    targets = indexes_in(column, labels, every, "labels") if labels else column.numbers[:, None]
    schema = replace(sounds.schema, targets=(name,), labels=labels)
    return replace(sounds, schema=schema, targets=np.repeat(targets, sounds.lengths, axis=0))
