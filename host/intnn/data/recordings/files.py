"""Which of a user's files hold the recordings."""

import re
from collections import defaultdict
from pathlib import Path

from intnn.data.joining import TABLE_SUFFIXES
from intnn.data.reading import MAGIC_BYTES, Paths, is_sound, list_files
from intnn.data.table import listing
from intnn.errors import InputError

# These hold recordings too, in forms that are not read. Passing them over would lose takes, or a whole class.
_UNREAD_SOUNDS = frozenset({".aac", ".aif", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus"})
_UNREAD_TABLES = frozenset({".cbor"})
# Sensor Logger and phyphox save each take as a folder, with a file for each sensor and these notes beside them.
_NOTES_ON_A_TAKE = ("Metadata.csv", "Annotation.csv", "meta/device.csv", "meta/time.csv")
_SENSOR_FILE = re.compile(
    r"(?i)(?:linear |total)?acceler(?:ometer|ation)|gyroscope|magnetometer|gravity|orientation|barometer"
    r"|\w+_(?:acc|gyro|mag)$"
)


def recording_files(paths: Paths) -> tuple[str, list[Path], bool]:
    """Returns what messages call these paths, their files, and whether those are sounds.

    Sounds often come with a table that lists them, so where there are any, they alone are taken.
    """
    source, found = list_files(paths, TABLE_SUFFIXES | _UNREAD_SOUNDS | _UNREAD_TABLES | {".wav"})
    files = [file for file in found if file.suffix.lower() not in _UNREAD_SOUNDS | _UNREAD_TABLES]
    files = [file for file in files if not any(map(file.match, _NOTES_ON_A_TAKE))] or files
    sounds = [file for file in files if file.suffix.lower() == ".wav" or _opens_as_sound(file)]
    if sounds or not files:
        _check_none_is_lost(found, sounds, _UNREAD_SOUNDS, "WAV")
    if not sounds:
        _check_none_is_lost(found, files, _UNREAD_TABLES, "JSON or CSV")
        _check_one_sensor(files)
    return source, sounds or files, bool(sounds)


def _opens_as_sound(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return is_sound(stream.read(MAGIC_BYTES))


def _check_one_sensor(files: list[Path]) -> None:
    """The files of two sensors may have the same columns, and would pass for two takes of one."""
    by_folder: defaultdict[Path, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if sensor := _SENSOR_FILE.match(file.stem):
            by_folder[file.parent].setdefault(sensor[0].lower().rpartition("_")[2], file)
    for folder, sensors in by_folder.items():
        if len(sensors) > 1:
            names = [file.name for file in sensors.values()]
            raise InputError(
                f"{folder} has a file for each sensor ({listing(names)}); give only one sensor's files, "
                f"such as each {names[0]}, or put all the channels of a sample on one row"
            )


def _check_none_is_lost(found: list[Path], read: list[Path], suffixes: frozenset[str], form: str) -> None:
    """A file is not lost if one of its name beside it is read, as after a conversion."""
    names = {file.with_suffix("") for file in read}
    if lost := [file for file in found if file.suffix.lower() in suffixes and file.with_suffix("") not in names]:
        others = f", nor can {len(lost) - 1:,} more" if len(lost) > 1 else ""
        raise InputError(f"{lost[0]} cannot be read{others}; convert such files to {form}, or move them away")
