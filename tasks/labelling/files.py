"""Read files of ids and labels. They are a corpus whose text is its id, so every format and spelling is read alike."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import NO_COLUMN, LabelSettings


@dataclass(frozen=True)
class Given:
    labels: dict[str, str]  # by id, as the files spell both
    corpus: Corpus
    notices: list[str]

    def table(self, pseudonym: Callable[[str], str]) -> pa.Table:
        columns = [list(self.labels), list(self.labels.values()), list(map(pseudonym, self.labels))]
        return pa.table(columns, pa.schema(dict.fromkeys(["id", "given", "pseudonym"], "string")))


def read_given(settings: LabelSettings) -> Given:
    """Of an id's several labels the last counts, as in a log to which corrections are added."""
    corpus, labels = _open(settings), dict[str, str]()
    repeated, disputed, skipped = set[str](), set[str](), Counter[str]()
    for row in corpus.documents():
        if row.reason or row.label is None:
            skipped["no id that can be read" if row.reason else "no label"] += 1
            continue
        if (doc_id := row.doc_id.strip()) in labels:
            repeated.add(doc_id)
            disputed.update([doc_id] if labels[doc_id] != row.label else [])
        labels[doc_id] = row.label
    notices = [*corpus.notices, *(f"Left out {counted(n, 'row')} with {what}." for what, n in skipped.items())]
    if repeated:
        others = f", {len(disputed):,} of them with different labels, such as {min(disputed)!r}" if disputed else ""
        notices.append(f"The files repeat {counted(len(repeated), 'id')}{others}. The last label of each counts.")
    return Given(labels, corpus, notices)


def _open(settings: LabelSettings) -> Corpus:
    if not settings.corpus:
        raise InputError("Name the labels: one or more files, folders or glob patterns.")
    try:
        corpus = open_corpus(settings.model_copy(update={"text": settings.id, "served": NO_COLUMN}), settings.store)
    except InputError as error:
        raise type(error)(str(error).replace("--text", "--id").replace("The corpus", "The file of labels")) from None
    if not corpus.has_labels:
        first = corpus.files[0]
        raise InputError(f"Which column of {first.file.name} holds the labels? It has: {', '.join(first.names)}.")
    return corpus
