"""Files that gzip, bzip2 or xz has packed."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from pathlib import Path
from typing import BinaryIO

from intnn.data import limits
from intnn.errors import InputError

_SUFFIXES = frozenset({".gz", ".bz2", ".xz"})
_OPENERS = {rb"\x1f\x8b\x08": gzip.open, rb"BZh[1-9]1AY&SY": bz2.open, rb"\xfd7zXZ\0": lzma.open}
_MAGIC_BYTES, _BLOCK_BYTES = 10, 2**22


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _SUFFIXES else path


def unpacked(source: str, stream: BinaryIO) -> BinaryIO:
    """Returns the stream itself if it is not compressed."""
    start = stream.read(_MAGIC_BYTES)
    stream.seek(0)
    opener = next((opener for magic, opener in _OPENERS.items() if re.match(magic, start)), None)
    if opener is None:
        return stream
    content = io.BytesIO()
    try:
        with opener(stream) as packed:  # type: ignore[operator]
            while content.write(packed.read(_BLOCK_BYTES)):
                limits.check_size(f"{source}, unpacked,", content.tell(), limits.FILE_BYTES)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{source} is damaged or cut short: {error}") from error
    content.seek(0)
    return content
