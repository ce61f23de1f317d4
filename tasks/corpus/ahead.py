"""Look at several of a bucket's files at once, since each request is mostly waiting."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from saliency_ops.tasks.corpus.formats.base import CorpusFile

T = TypeVar("T")
_AT_ONCE = 8  # each may hold the first rows of a large file


def for_each(look: Callable[[CorpusFile], T], files: Sequence[CorpusFile]) -> Iterator[T]:
    """As `map` does: results and errors come in the files' order."""
    if all(isinstance(file.path, Path) for file in files):
        yield from map(look, files)
        return
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for start in range(0, len(files), _AT_ONCE):
            yield from threads.map(look, files[start : start + _AT_ONCE])
