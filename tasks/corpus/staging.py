"""Copy a corpus's rows into the store, as parts named by their content: the one copy of the text."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain

import pyarrow as pa
from pydantic import BaseModel, Field, InstanceOf

from saliency_ops.redaction.redactor import Redactor
from saliency_ops.tasks.corpus.bundles import Bundle, bundles_of
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.packing import Packer, part_of
from saliency_ops.tasks.corpus.pieces import Copier, Piece
from saliency_ops.tasks.corpus.redaction import Redaction, originals_table
from saliency_ops.tasks.corpus.served import logged_answers
from saliency_ops.tasks.store import Part, Store
from saliency_ops.tasks.store.forgotten import Forgotten
from saliency_ops.tasks.store.parts import blank, publish_part
from saliency_ops.tasks.store.permissions import restrict_like
from saliency_ops.tasks.store.pseudonyms import check_key


class Staged(BaseModel):
    parts: list[Part] = []
    label_counts: Counter[str] = Field(default_factory=Counter)
    pseudonym_count: int = 0
    redacted_counts: Counter[str] = Field(default_factory=Counter)  # by kept column
    served: dict[str, InstanceOf[pa.Table]] = Field(default={}, exclude=True)  # by part: its rows' logged answers
    # By part, but not from the cache: what its placeholders stand for.
    originals: dict[str, InstanceOf[pa.Table]] = Field(default={}, exclude=True, repr=False)

    @property
    def row_count(self) -> int:
        return sum(part.row_count for part in self.parts)

    def add(self, more: "Staged") -> None:
        self.parts += more.parts
        self.label_counts.update(more.label_counts)
        self.pseudonym_count += more.pseudonym_count
        self.redacted_counts.update(more.redacted_counts)
        self.served |= more.served
        self.originals |= more.originals


class Helpers:
    """Others who can copy bundles. Here there are none."""

    turn: AbstractContextManager[object] = nullcontext()  # held while this process copies one itself

    def are_ready(self, store: Store) -> bool:
        """If not, they are woken only once a part that the store lacked shows that the run is new."""
        return False

    def copy(self, copier: Copier, bundles: Sequence[Bundle]) -> Sequence[Staged | None]:
        """None for each that is left to this process."""
        return [None] * len(bundles)


class Stager:
    def __init__(self, copier: Copier, helpers: Helpers | None = None) -> None:
        self._copier, self._store, self._packer = copier, copier.store, Packer(copier.store)
        self._helpers, self._has_added_rows = helpers or Helpers(), False

    def stage(self, bundles: Sequence[Bundle]) -> list[Staged]:
        found = {index: staged for index, bundle in enumerate(bundles) if (staged := self.recall(bundle))}
        left = deque(index for index in range(len(bundles)) if index not in found)
        are_ready = bool(left) and self._helpers.are_ready(self._store)
        while left and not (are_ready or self._has_added_rows):
            index = left.popleft()
            found[index] = self._finish(bundles[index])
        for index, copied in zip(left, self._helpers.copy(self._copier, [bundles[each] for each in left]), strict=True):
            found[index] = self._finish(bundles[index], copied)
        return [found[index] for index in range(len(bundles))]

    def stage_first(self, bundles: Iterable[Bundle], limit: int) -> Iterator[Staged]:
        """How many rows a file gives depends on those before it, so no one can help."""
        for bundle in bundles:
            yield (staged := self.recall(bundle, limit) or self._finish(bundle, limit=limit))
            if not (limit := limit - staged.row_count):
                return

    def recall(self, bundle: Bundle, limit: int | None = None) -> Staged | None:
        """Files that have not changed since they were last read are not read again."""
        bundle.recall_spans(self._store)
        if not bundle.in_window():
            return Staged()
        path = None if bundle.lacks_spans else bundle.reading_path(self._copier.redaction, limit)
        staged = self._store.read_records([path], Staged, skip_damaged=True).get(path) if path else None
        return staged if staged and all(self._store.has(part.path) for part in staged.parts) else None

    def copy(self, bundle: Bundle, limit: int | None = None) -> Staged:
        staged = Staged()
        for pieces in self._packer.groups(self._copier.pieces(bundle.in_window(), limit)):
            staged.add(self.publish(part_of(pieces), pieces))
        return staged

    def publish(self, part: Part, pieces: Sequence[Piece]) -> Staged:
        staged, read = Staged(parts=[part]), [row for piece in pieces for row in piece.read]
        rows = [row for piece in pieces for row in piece.rows]
        if part.pieces:
            gone = self._copier.forgotten.places.get(part.part_id, ())
            rows = [row | {"part_id": part.part_id, "part_row": index} for index, row in enumerate(rows)]
            rows = [blank(row) if row["part_row"] in gone else row for row in rows]
        self._has_added_rows |= publish_part(self._store, rows)
        for piece in pieces:
            staged.label_counts.update(piece.label_counts)
            staged.pseudonym_count += piece.pseudonym_count
            staged.redacted_counts.update(piece.redacted_counts)
        if self._copier.redaction.redactor:
            staged.originals[part.part_id] = originals_table(read)
        if any(each.row.served is not None for each in read):
            staged.served[part.part_id] = logged_answers([each.row for each in read], rows)
        return staged

    def _finish(self, bundle: Bundle, staged: Staged | None = None, limit: int | None = None) -> Staged:
        """Copy it, unless a helper has, and note what it became."""
        if staged is None:
            with self._helpers.turn:
                staged = self.copy(bundle, limit)
        bundle.keep_spans(self._store)
        if path := bundle.reading_path(self._copier.redaction, limit):
            self._store.publish_record(path, staged, replace=True)  # an earlier one may name parts that are gone
        return staged


def stage_corpus(
    store: Store, corpus: Corpus, redaction: Redaction | None = None, helpers: Helpers | None = None
) -> Staged:
    stager, staged = Stager(_copier(store, corpus, redaction), helpers), Staged()
    bundles = list(bundles_of(corpus.sampled_files()))
    for more in stager.stage(bundles) if corpus.limit is None else stager.stage_first(bundles, corpus.limit):
        staged.add(more)
    return staged


def restore_parts(store: Store, corpus: Corpus, redaction: Redaction, parts: Sequence[Part]) -> Staged:
    """Store those of these parts whose rows the corpus still has, whatever else it has now, and nothing more."""
    stager, staged = Stager(copier := _copier(store, corpus, redaction)), Staged()
    homes = {piece_id: part for part in parts for piece_id in part.contents}
    found = defaultdict[str, dict[str, Piece]](dict)  # by part
    bundles = list(bundles_of(corpus.sampled_files()))
    for bundle in bundles:
        bundle.recall_spans(store)
    gone = copier.forgotten.places
    blanks = [
        Piece.blank(piece_id, count)
        for part in parts
        for piece_id, count in part.contents.items()
        if len(gone.get(piece_id, ())) == count
    ]
    for piece in chain(blanks, copier.pieces((file for each in bundles for file in each.in_window()), corpus.limit)):
        if part := homes.pop(piece.part.part_id, None):
            found[part.part_id][piece.part.part_id] = piece
            if len(found[part.part_id]) == len(part.contents):
                staged.add(stager.publish(part, list(map(found.pop(part.part_id).__getitem__, part.contents))))
        if not homes:
            break
    restored = {part.part_id for part in staged.parts}
    staged.parts = [part for part in parts if part.part_id in restored]
    return staged


def _copier(store: Store, corpus: Corpus, redaction: Redaction | None) -> Copier:
    check_key(store)
    restrict_like(store, (path for each in corpus.files for path in each.file.members or [each.file.path]))
    forgotten = Forgotten(store)
    return Copier(store, forgotten, redaction or Redaction(Redactor(), forgotten.pseudonym))
