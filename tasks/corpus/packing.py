"""Which pieces share a part. A run's id goes by its pieces, so any packing gives the same run."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from saliency_ops.tasks.corpus.pieces import MOST_CHARACTERS, MOST_ROWS, Piece, has_unspaced_text
from saliency_ops.tasks.store import Part, Store, paths

_PIECE_DIGITS, _PACK_DIGITS = 24, 16


class Packer:
    """Pieces that the store holds in a row stay in their part, so a late file at either end copies no other."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def groups(self, pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
        for fitting in _fitting(pieces):
            new = start = 0
            while start < len(fitting) > 1:
                if count := self._stored_count(fitting, start):
                    yield from filter(None, [fitting[new:start], fitting[start : start + count]])
                    new = start + count
                start += count or 1
            yield from filter(None, [fitting[new:]])

    def _stored_count(self, pieces: list[Piece], start: int) -> int:
        """How many of the pieces from there on are one stored part."""
        if not (stored := self._stored.get(pieces[start].part.part_id)):
            return 0
        if stored == {pieces[start].part.part_id}:
            return 1
        return max((count for count, name in enumerate(_ids(pieces[start:]), 1) if name in stored), default=0)

    @cached_property
    def _stored(self) -> dict[str, set[str]]:
        """The ids of the store's parts, by that of their first piece."""
        found = defaultdict[str, set[str]](set)
        for part_id in map(paths.name_of, self._store.list(paths.CORPUS)):
            found[part_id[:_PIECE_DIGITS]].add(part_id)
        return found


def part_of(pieces: Sequence[Piece]) -> Part:
    *_, part_id = _ids(pieces)
    return Part(
        part_id=part_id,
        row_count=sum(each.part.row_count for each in pieces),
        character_count=sum(each.part.character_count for each in pieces),
        has_unspaced_text=has_unspaced_text(row for each in pieces for row in each.read),
        pieces={each.part.part_id: each.part.row_count for each in pieces} if pieces[1:] else {},
    )


def _ids(pieces: Sequence[Piece]) -> Iterator[str]:
    """The id of a part that holds the first piece, the first two, and so on."""
    yield (first := pieces[0].part.part_id)
    digest = hashlib.sha256(first.encode())
    for piece in pieces[1:]:
        digest.update(piece.part.part_id.encode())
        yield first + digest.hexdigest()[:_PACK_DIGITS]


def _fitting(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """As many at a time as one part has room for. So no part has two pieces of one file."""
    held, row_count, size = list[Piece](), 0, 0
    for piece in pieces:
        if held and (row_count + piece.part.row_count > MOST_ROWS or size + piece.size > MOST_CHARACTERS):
            yield held
            held, row_count, size = [], 0, 0
        held.append(piece)
        row_count, size = row_count + piece.part.row_count, size + piece.size
        if row_count >= MOST_ROWS or size >= MOST_CHARACTERS:
            yield held
            held, row_count, size = [], 0, 0
    if held:
        yield held
