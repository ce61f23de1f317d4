"""A store on disk is no easier to read than the files whose text it holds.

The marker's permissions stand for the store's: `Folder` gives them to every file that it writes.
"""

import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from saliency_ops.tasks.runtime import notice
from saliency_ops.tasks.runtime.held import is_held
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.backends import Folder
from saliency_ops.tasks.store.store import Store


def restrict_like(store: Store, sources: Iterable[object]) -> None:
    """Take the store away from the group and from others, if they cannot read one of these local files."""
    if not isinstance(store.backend, Folder) or not store.exists():
        return
    root = store.backend.root
    marker, barred, folders = (root / paths.MARKER).stat(), 0, set[Path]()
    for source in sources:
        # Rows from memory have no permissions. They make a new store private, and leave a team's as it is.
        if isinstance(source, Path) and not (is_held(source) and store.list(paths.MANIFESTS)):
            file = source.resolve() if source.is_symlink() else source
            barred |= _barred_from(file, stat.S_IROTH, marker.st_gid)
            folders.add(file.parent)
    for folder in {each for inner in map(Path.resolve, folders) for each in (inner, *inner.parents)}:
        barred |= 0 if root.is_relative_to(folder) else _barred_from(folder, stat.S_IXOTH, marker.st_gid)
    if not marker.st_mode & barred:
        return
    if store.list(paths.MANIFESTS):
        notice(f"Not everyone who could read the store {store} can read this corpus, so the store is made as private.")
    ours = [root / name for name in (*paths.FOLDERS, paths.VIEWS, paths.MARKER)]
    whole = [root] if set(root.iterdir()) <= set(ours) else []  # the folder may be one that has other uses
    # The marker goes last, so that an interrupted call is made again.
    for path in [*whole, *(each for top in ours for each in (top, *top.rglob("*")))]:
        with suppress(FileNotFoundError):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~barred)


def _barred_from(path: Path, for_others: int, group: int) -> int:
    """The permission bits of those who lack the right that `for_others` gives: to read a file, or enter a folder."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return 0
    for_group = for_others << 3 if status.st_gid == group else for_others
    return (0 if status.st_mode & for_others else stat.S_IRWXO) | (0 if status.st_mode & for_group else stat.S_IRWXG)
