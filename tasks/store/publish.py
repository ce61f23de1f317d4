"""Make a file appear whole or not at all. The first writer wins, and the others continue from its file."""

import errno
import os
import uuid
from collections.abc import Callable
from pathlib import Path

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)


def publish(path: Path, write: Callable[[Path], object], replace: bool = False, mode: int = 0o666) -> bool:
    """Have `write` fill a temporary file, then give it its name. Returns whether this call was the one that did."""
    if not replace and path.exists():
        return False
    _make_folder(path.parent, mode | (mode & 0o444) >> 2)  # whoever may read the file may enter its folders
    temporary = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        temporary.touch(mode)
        write(temporary)
        _sync(temporary)
        if replace:
            temporary.replace(path)
        else:
            _link(temporary, path)
    except FileExistsError:
        return False
    finally:
        temporary.unlink(missing_ok=True)
    _sync(path.parent)
    return True


def _make_folder(folder: Path, mode: int) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, mode)
        folder.mkdir(mode, exist_ok=True)


def _link(temporary: Path, path: Path) -> None:
    try:
        os.link(temporary, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        temporary.replace(path)  # still whole, though here the last writer wins


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
