"""How a forgotten row is known again when it has no id of its own.

Its id, `FILE:ROW`, passes to another row when the file changes, and its text may be one that many people send. So a
mark holds salted hashes of the row, of all its fields, and of the rows around it. Those stay the same when the file is
packed, renamed or appended to, and differ for someone else's "Thanks!".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from pydantic import BaseModel

NEIGHBOURS = 3  # on each side
COMPRESSED = (".gz", ".gzip", ".bz2", ".zst", ".zstd", ".snappy")
_PACKED_OR_ROTATED = re.compile(rf"({'|'.join(map(re.escape, COMPRESSED))}|\.\d)+$", re.IGNORECASE)


class Print(NamedTuple):
    """The hashes of one row."""

    content: str  # its text, pair or image
    columns: str | None = None  # the names of its fields, where they are known
    fields: str | None = None  # and their values

    def fits(self, other: "Print | None") -> bool:
        """A file that is read for another column keeps its fields, and one with new columns keeps its texts."""
        if other is None:
            return False
        if self.fields and self.columns == other.columns:
            return self.fields == other.fields
        return self.content == other.content

    @property
    def hashes(self) -> set[str]:
        """A row that fits it has one of these."""
        return {self.content, self.fields} if self.fields else {self.content}


@dataclass(frozen=True)
class Rows:
    """What is known of one file."""

    names: list[str]  # from `hashed_names`
    prints: Mapping[int, Print]  # by row number; at least of those rows that a mark knows
    known: Collection[int]  # the numbers of the rows that were looked at
    has_gaps: bool = False  # some rows are forgotten already

    @cached_property
    def numbers(self) -> Mapping[str, list[int]]:
        """By the hash of their content, and of their fields."""
        found = defaultdict[str, list[int]](list)
        for number, each in self.prints.items():
            for name in each.hashes:
                found[name].append(number)
        return found

    def like(self, wanted: Print) -> list[int]:
        numbers = {number for name in wanted.hashes for number in self.numbers.get(name, [])}
        return sorted(number for number in numbers if wanted.fits(self.prints[number]))


class Mark(BaseModel):
    names: list[str]
    number: int
    own: Print
    neighbours: dict[int, Print]  # by their distance from it; those before it are negative
    landmarks: list[Print] = []  # a few rows from anywhere in its file, which a file that only starts alike lacks
    sides: list[int] = []  # -1, 1 or both: the sides whose neighbours alone tell it from its twins in the file
    has_twin: bool = False
    is_long: bool = False  # two people rarely send the same long text
    is_unique: bool = False  # a field such as a time tells it from any other row, so it needs no neighbours
    needs_its_name: bool = False  # its rows recur in another file that is known to be other data

    @classmethod
    def of(cls, rows: Rows, number: int, landmarks: list[Print], is_long: bool, is_unique: bool) -> "Mark":
        others = sorted(rows.prints)
        place, own = others.index(number), rows.prints[number]
        near = [*others[max(0, place - NEIGHBOURS) : place], *others[place + 1 : place + 1 + NEIGHBOURS]]
        neighbours = {each - number: rows.prints[each] for each in near}
        twins = [each for each in rows.like(own) if each != number]
        mark = cls(names=rows.names, number=number, own=own, neighbours=neighbours, landmarks=landmarks)
        mark.has_twin, mark.is_long, mark.is_unique = bool(twins), is_long, is_unique and not twins
        for side in (-1, 1):
            # In a run of equal rows, the next one that is appended would have the same neighbours.
            is_in_a_run = own in [each for offset, each in neighbours.items() if offset * side > 0]
            if not is_in_a_run and not any(mark._has_side(rows, twin, side) for twin in twins):
                mark.sides.append(side)
        return mark

    @property
    def hashes(self) -> set[str]:
        return {name for each in (self.own, *self.neighbours.values(), *self.landmarks) for name in each.hashes}

    def has_the_name_of(self, rows: Rows) -> bool:
        return self.names[-1] in rows.names or rows.names[-1] in self.names

    def find(self, rows: Rows) -> int | None:
        """The number of the marked row, if it is in this file. A mark never takes more than one."""
        if self.is_unique and (
            same := [each for each in rows.like(self.own) if rows.prints[each].fields == self.own.fields]
        ):
            return same[0]
        if self.has_the_name_of(rows):
            return self._in_place(rows) or self._shifted(rows) or self._edited(rows) or self._sorted(rows)
        return (self._in_place(rows) or self._shifted(rows)) if self._is_renamed(rows) else None

    def _is_renamed(self, rows: Rows) -> bool:
        """Whether a file under another name has enough of the same rows to be the same file."""
        others = len(set(self.neighbours.values()) - {self.own})
        is_the_whole = others == 1 and len(rows.known) == len(self.neighbours) + 1
        has_landmarks = all(map(rows.like, self.landmarks))
        return not self.needs_its_name and (self.is_long or ((others > 1 or is_the_whole) and has_landmarks))

    def _in_place(self, rows: Rows) -> int | None:
        places = {self.number + offset: each for offset, each in self.neighbours.items()}
        agreeing = [each.fits(rows.prints.get(number)) for number, each in places.items() if number in rows.known]
        has_evidence = agreeing or not places or (self.is_long and self.has_the_name_of(rows))
        return self.number if self.own.fits(rows.prints.get(self.number)) and all(agreeing) and has_evidence else None

    def _shifted(self, rows: Rows) -> int | None:
        """Rows were added or removed before it."""
        fitting = (each for each in rows.like(self.own) if any(self._has_side(rows, each, side) for side in self.sides))
        return next(fitting, None)

    def _edited(self, rows: Rows) -> int | None:
        """Its other fields have changed, as a count of likes does, but its text stands between the same texts."""
        for number in rows.numbers.get(self.own.content, []):
            found = {offset: rows.prints.get(number + offset) for offset in self.neighbours}
            if found and all(
                each and each.content == self.neighbours[offset].content for offset, each in found.items()
            ):
                is_followed = any(self.neighbours[offset].fits(each) for offset, each in found.items() if offset > 0)
                if not self.own.fits(rows.prints[number]) and (self.is_long or is_followed):
                    return number
        return None

    def _sorted(self, rows: Rows) -> int | None:
        """It was alone of its kind and still is, and most of its neighbours are somewhere in the file."""
        candidates = rows.like(self.own)
        if self.has_twin or rows.has_gaps or len(candidates) != 1 or self._was_removed(rows):
            return None
        kept = [each for each in self.neighbours.values() if rows.like(each)]
        return candidates[0] if 2 * len(kept) > len(self.neighbours) else None

    def _has_side(self, rows: Rows, number: int, side: int) -> bool:
        beside = {number + offset: each for offset, each in self.neighbours.items() if offset * side > 0}
        return bool(beside) and all(each.fits(rows.prints.get(place)) for place, each in beside.items())

    def _was_removed(self, rows: Rows) -> bool:
        """The rows on either side of it now follow one another."""
        if not {-1, 1} <= self.neighbours.keys():
            return False
        return any(self.neighbours[1].fits(rows.prints.get(number + 1)) for number in rows.like(self.neighbours[-1]))


def unpacked(name: str) -> str:
    """Without the endings that packing or rotating a log adds."""
    return _PACKED_OR_ROTATED.sub("", name)


def hashed_names(source: str, digest: Callable[..., str]) -> list[str]:
    """The file's name, and that name with each more of its folders. How many a corpus shows depends on its others."""
    steps: Iterable[str] = reversed(unpacked(source).split("/"))
    return [digest("name", name) for name in accumulate(steps, lambda rest, folder: f"{folder}/{rest}")]
