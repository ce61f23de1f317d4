"""An open corpus: its files, and which of their rows are taken."""

import random
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.documents import Document, OpenFile
from saliency_ops.tasks.settings import NoData, Window


@dataclass(frozen=True)
class Corpus:
    files: list[OpenFile]
    limit: int | None
    sample: int | None
    seed: int
    notices: list[str]
    window: Window | None = None

    @property
    def columns(self) -> Columns:
        """The first file's. Every file has the same kinds of input, but may lack the other columns."""
        return self.files[0].columns

    @property
    def has_labels(self) -> bool:
        return any(file.columns.label for file in self.files)

    def sampled_files(self) -> list[OpenFile]:
        """Each told which of its rows are in the sample. Rows are drawn by their place, so the format plays no part."""
        if self.sample is None:
            return self.files
        counts = [sum(1 for _ in file.records()) for file in self.files]
        drawn = sorted(random.Random(self.seed).sample(range(sum(counts)), min(self.sample, sum(counts))))
        files, first = [], 0
        for file, count in zip(self.files, counts, strict=True):
            own = drawn[bisect_left(drawn, first) : bisect_left(drawn, first + count)]
            files += [replace(file, drawn=frozenset(place - first for place in own))] if own else []
            first += count
        return files

    def documents(self) -> Iterator[Document]:
        return islice(chain.from_iterable(each.documents() for each in self.sampled_files()), self.limit)

    def class_names(self) -> dict[str, str]:
        """What the files themselves say that their labels' indexes mean."""
        declared = [
            dict(each.file.class_names.get(label, {})) or each.reader.class_names(label)
            for each in self.files
            if (label := each.columns.label) and (each.file.format in ("parquet", "arrow") or each.file.class_names)
        ]
        if any(names != declared[0] for names in declared):
            raise InputError("The corpus's files name their labels' indexes differently. Audit them apart.")
        return declared[0] if declared else {}

    def emptiness(self) -> InputError:
        """Why no row is taken."""
        if self.window is None:
            return InputError("No row of the corpus passes --where.")
        tests = ["lies in it"] * bool(self.files[0].timing) + ["passes --where"] * bool(self.files[0].filter)
        return NoData(f"The window {self.window} has no data: no row {' and '.join(tests)}.")

    def check_readable(self) -> None:
        reason = None
        for document in replace(self, sample=None).documents():
            if not document.reason:
                return
            reason = reason or document.reason
        if reason is None:
            raise self.emptiness()
        hint = " Name a field inside it by a dotted path, such as review.body." * ("an object, not" in reason)
        hint += " Paths start at the folder of the file that holds them." * ("file does not exist" in reason)
        noun = "an image" if self.columns.image else "a text"
        raise InputError(f"No row of the corpus has {noun} that can be read. In the first, {reason}.{hint}")
