"""Read files of ids and labels. They are a corpus whose text is its id, so every format and spelling is read alike."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import NO_COLUMN, LabelSettings

# What an id gains on its way: ".0" from pandas, or the apostrophe that keeps a spreadsheet from running it.
_ADDED = re.compile(r"^(\d+)\.0+$|^'([-+=@].*)$")


@dataclass(frozen=True)
class Given:
    labels: dict[str, str]  # by id, as the files spell both
    corpus: Corpus
    notices: list[str]

    def table(self, pseudonym: Callable[[str], str]) -> pa.Table:
        columns = [list(self.labels), list(self.labels.values()), list(map(pseudonym, self.labels))]
        return pa.table(columns, pa.schema(dict.fromkeys(["id", "given", "pseudonym"], "string")))


def read_given(settings: LabelSettings, class_lists: Collection[Sequence[str]]) -> Given:
    """Of an id's several labels the last counts, as in a log to which corrections are added.

    The labels may be a 0/1 column for each class of one of the `class_lists`.
    """
    corpus, labels = _open(settings, class_lists), dict[str, str]()
    repeated, disputed, skipped = set[str](), set[str](), Counter[str]()
    for row in corpus.documents():
        if row.reason or row.label is None:
            skipped["no id that can be read" if row.reason else "no label"] += 1
            continue
        if (doc_id := _ADDED.sub(r"\1\2", row.doc_id.strip())) in labels:
            repeated.add(doc_id)
            disputed.update([doc_id] if labels[doc_id] != row.label else [])
        labels[doc_id] = row.label
    notices = [*corpus.notices, *(f"Left out {counted(n, 'row')} with {what}." for what, n in skipped.items())]
    if repeated:
        others = f", {len(disputed):,} of them with different labels, such as {min(disputed)!r}" if disputed else ""
        notices.append(f"The files repeat {counted(len(repeated), 'id')}{others}. The last label of each counts.")
    return Given(labels, corpus, notices)


def _open(settings: LabelSettings, class_lists: Collection[Sequence[str]]) -> Corpus:
    if not settings.corpus:
        raise InputError("Name the labels: one or more files, folders or glob patterns.")
    try:
        corpus = open_corpus(settings.model_copy(update={"text": settings.id, "served": NO_COLUMN}), settings.store)
    except InputError as error:
        raise type(error)(str(error).replace("--text", "--id").replace("The corpus", "The file of labels")) from None
    for each in chain([corpus], map(corpus.with_classes, class_lists)):
        if each.has_labels:
            return each
    first = corpus.files[0]
    raise InputError(f"Which column of {first.file.name} holds the labels? It has: {', '.join(first.names)}.")
