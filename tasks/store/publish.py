"""Make a file appear whole or not at all. The first writer wins, and the others continue from its file."""

import ctypes
import errno
import os
import uuid
from collections.abc import Callable
from pathlib import Path

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)
_NO_SUCH_RENAME = (errno.EINVAL, *_NO_HARD_LINKS)
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1  # Linux's
_TRIES = 5


def publish(path: Path, write: Callable[[Path], object], replace: bool = False, mode: int = 0o666) -> bool:
    """Have `write` fill a temporary file, then give it its name. Returns whether this call was the one that did."""
    if not replace and path.exists():
        return False
    _create(temporary := path.with_name(f"{uuid.uuid4().hex}.tmp"), mode)
    try:
        write(temporary)
        _sync(temporary)
        if replace or not (_link(temporary, path) or _rename(temporary, path)):
            temporary.replace(path)  # with neither, the last writer wins: enough for an export, but not for a store
    except FileExistsError:
        return False
    finally:
        temporary.unlink(missing_ok=True)
    _sync(path.parent)
    return True


def lets_the_first_writer_win(folder: Path) -> bool:
    """Bucket mounts often do not. An exclusive create is no way out there: it shows a file before it is whole."""
    first, second = (folder / f"{uuid.uuid4().hex}.tmp" for _ in range(2))
    try:
        first.touch(0o600)
        return _link(first, second) or _rename(first, second)
    finally:
        first.unlink(missing_ok=True)
        second.unlink(missing_ok=True)


def _create(path: Path, mode: int) -> None:
    """Whoever deletes a folder's last file removes the folder, which can happen just after it was made or found."""
    for tries_left in reversed(range(_TRIES)):
        try:
            _make_folder(path.parent, mode | (mode & 0o444) >> 2)  # whoever may read the file may enter its folders
            return path.touch(mode)
        except FileNotFoundError:
            if not tries_left:
                raise


def _make_folder(folder: Path, mode: int) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, mode)
        folder.mkdir(mode, exist_ok=True)


def _link(temporary: Path, path: Path) -> bool:
    """Returns False if the file system has no hard links."""
    try:
        os.link(temporary, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        return False
    return True


def _rename(temporary: Path, path: Path) -> bool:
    """One that never replaces, as Linux has for FAT and SMB too. Returns False if there is none."""
    if not (rename := getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)):
        return False
    if rename(_AT_FDCWD, bytes(temporary), _AT_FDCWD, bytes(path), _RENAME_NOREPLACE) == 0:
        return True
    if (number := ctypes.get_errno()) not in _NO_SUCH_RENAME:
        raise OSError(number, os.strerror(number))
    return False


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
