"""An open corpus: its files, and which of their rows are taken."""

import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import by_name
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.documents import Document, OpenFile
from saliency_ops.tasks.corpus.entity_columns import with_entities
from saliency_ops.tasks.corpus.label_columns import with_labels
from saliency_ops.tasks.settings import NoData, Window


@dataclass(frozen=True)
class Corpus:
    files: list[OpenFile]
    limit: int | None
    sample: int | None
    seed: int
    general_notices: list[str]
    window: Window | None = None

    @property
    def columns(self) -> Columns:
        """The first file's. Every file has the same kinds of input, but may lack the other columns."""
        return self.files[0].columns

    @property
    def has_labels(self) -> bool:
        return any(file.columns.label for file in self.files)

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(chain(self.general_notices, *(file.notices for file in self.files))))

    def with_classes(self, classes: Sequence[str], tags: Sequence[str] = ()) -> "Corpus":
        """The corpus as a model with these classes reads it: 0/1 columns that are named after them are its labels.

        A model with `tags` is a token classifier, whose labels are entities.
        """
        if tags:
            return self.with_entities(tags)
        files = list(self.files)
        for index, file in enumerate(files):
            if any(by_name(name, classes) for name in file.names):
                files[index] = with_labels(file, file.reader.head(), classes)
        return replace(self, files=files)

    def with_entities(self, tags: Sequence[str] | None = None) -> "Corpus":
        return replace(self, files=[with_entities(file, file.reader.head(), tags) for file in self.files])

    def sampled_files(self) -> list[OpenFile]:
        """The files, each with its share of the sample. Rows are drawn by place, so the format plays no part."""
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
        return islice((file.document(each) for file in self.sampled_files() for each in file.records()), self.limit)

    def class_names(self) -> dict[str, str]:
        """What the files themselves say that their labels' indexes mean."""
        declared = [
            each.reader.class_names.get(each.columns.label, {})
            for each in self.files
            if each.columns.label and each.reader.class_names is not None
        ]
        if any(names != declared[0] for names in declared):
            raise InputError("The corpus's files name their labels' indexes differently. Audit them apart.")
        return declared[0] if declared else {}

    def emptiness(self) -> InputError:
        """Why no row is taken."""
        if self.window is None:
            return InputError("No row of the corpus passes --where.")
        tests = ["lies in it"] if self.files[0].timing else []
        tests += ["passes --where"] if self.files[0].filter else []
        return NoData(f"The window {self.window} has no data: no row {' and '.join(tests)}.")

    def check_readable(self) -> None:
        reason = None
        for document in replace(self, sample=None).documents():
            if not document.reason:
                return
            reason = reason or document.reason
        if reason is None:
            raise self.emptiness()
        hint = " Name a field inside it by a dotted path, such as review.body." if "an object, not" in reason else ""
        hint += " Paths start at the folder of the file that holds them." if "file does not exist" in reason else ""
        noun = "an image" if self.columns.image else "a text"
        raise InputError(f"No row of the corpus has {noun} that can be read. In the first, {reason}.{hint}")
