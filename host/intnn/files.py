"""Reading small files, and writing files so that a failure never leaves half of one, or half of a set."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources.abc import Traversable
from pathlib import Path

from intnn.errors import InputError


def read_at_most(file: Traversable, most_bytes: int) -> bytes:
    """Raises ValueError for a larger file, without reading the rest of it."""
    with file.open("rb") as stream:
        content = stream.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise ValueError(f"it is over {most_bytes:,} bytes")
    return content


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replaces whatever is there. For a path that a user named, see `FileKind.write`."""
    destination = Path(path).resolve()  # This writes through a symbolic link, not over it.
    with _naming_failures(path), ExitStack() as undo:
        check_writable(path)
        _write_draft(destination, content, undo).replace(destination)
        undo.pop_all()


def write_together(contents: Mapping[Path, str | bytes], remove: Iterable[Path] = ()) -> None:
    """Writes and removes all of these files or, after any failure, none of them."""
    with ExitStack() as undo:
        drafts = {}
        for path, content in contents.items():
            with _naming_failures(path):
                check_writable(path)
                drafts[path.resolve()] = _write_draft(path.resolve(), content, undo)
        # Every old file leaves before any new one arrives, so that not even a power cut leaves a mixture.
        set_aside = {path: _hidden_beside(path) for path in (*drafts, *remove) if path.exists()}
        for path, hidden in set_aside.items():
            with _naming_failures(path):
                undo.callback(_move_back, hidden, path)
                path.replace(hidden)
        for path, draft in drafts.items():
            with _naming_failures(path):
                undo.callback(path.unlink, missing_ok=True)
                draft.replace(path)
        undo.pop_all()
    for hidden in set_aside.values():
        hidden.unlink()


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raises what writing would, so that long work can be refused before it starts."""
    destination = Path(path).resolve()
    if destination.exists() and not destination.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device")
    folder = next(parent for parent in destination.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _write_draft(destination: Path, content: str | bytes, undo: ExitStack) -> Path:
    """A complete copy beside the destination. `undo` learns how to remove it, and any folders made for it."""
    for folder in reversed(destination.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            undo.callback(remove_if_empty, folder)
    draft = _hidden_beside(destination)
    undo.callback(draft.unlink, missing_ok=True)
    with draft.open("xb") as stream:
        if destination.exists():
            _copy_permissions(destination, draft)  # This comes first, so that a private file is never readable.
        stream.write(content.encode() if isinstance(content, str) else content)
        stream.flush()
        os.fsync(stream.fileno())
    return draft


def _copy_permissions(old: Path, new: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # Only root may give a file away, and only a member may give it to a group.
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    shutil.copymode(old, new)


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")


def _move_back(hidden: Path, path: Path) -> None:
    if hidden.exists():
        hidden.replace(path)


@contextmanager
def _naming_failures(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
