"""Python's search path for a model that is a function. Two versions of one may have modules of the same names."""

import importlib
import sys
from pathlib import Path

_folders: set[Path] = set()  # of all the functions that this process has looked for


def import_from(folder: Path) -> None:
    """Put the folder first, and forget each module of another function's folder that this one has too."""
    for other in _folders - {folder}:
        for top in _module_names(folder) & _module_names(other):
            file = getattr(sys.modules.get(top), "__file__", None)
            namespace = list(getattr(sys.modules.get(top), "__path__", ()))  # a package may have no __init__.py
            if file == str(other / f"{top}.py") or str(other / top) in namespace:
                for name in [each for each in sys.modules if each.partition(".")[0] == top]:
                    del sys.modules[name]
    _folders.add(folder)
    sys.path[:] = [str(folder), *(each for each in sys.path if each != str(folder))]
    importlib.invalidate_caches()


def _module_names(folder: Path) -> set[str]:
    """But for our own, which a checkout may hold beside the function."""
    return {each.stem for each in folder.glob("*") if each.suffix == ".py" or each.is_dir()} - {"saliency_ops"}
