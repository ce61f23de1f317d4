"""How a forgotten row is known again when it has no id of its own.

Its id, `FILE:ROW`, passes to another row when the file changes, and its text may be one that many people send. So a
mark holds salted hashes of the row, of all its fields, and of the rows around it. Those stay the same when the file is
packed, renamed or appended to, and differ for someone else's "Thanks!".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from pydantic import BaseModel

NEIGHBOURS = 3  # on each side
_PACKED_OR_ROTATED = re.compile(r"(\.(gz|gzip|bz2|zst|zstd|snappy|\d))+$", re.IGNORECASE)


class Print(NamedTuple):
    """The hashes of one row."""

    content: str  # its text, pair or image
    columns: str | None = None  # the names of its fields, where they are known
    fields: str | None = None  # and their values

    def fits(self, other: "Print | None") -> bool:
        """A file that is exported again with other columns can be compared only by its texts."""
        if other is None or other.content != self.content:
            return False
        return self.columns != other.columns or self.fields == other.fields


@dataclass(frozen=True)
class Rows:
    """What is known of one file."""

    names: list[str]  # from `hashed_names`
    prints: Mapping[int, Print]  # by row number; at least of those rows whose content is in a mark
    known: Container[int]  # the numbers of the rows that were looked at
    has_gaps: bool = False  # some rows are forgotten already

    @cached_property
    def numbers(self) -> Mapping[str, list[int]]:
        """By content."""
        found = defaultdict[str, list[int]](list)
        for number, each in self.prints.items():
            found[each.content].append(number)
        return found

    def like(self, wanted: Print) -> list[int]:
        return [number for number in self.numbers.get(wanted.content, []) if wanted.fits(self.prints[number])]


class Mark(BaseModel):
    names: list[str]
    number: int
    own: Print
    neighbours: dict[int, Print]  # by their distance from it; those before it are negative
    sides: list[int] = []  # -1, 1 or both: the sides whose neighbours alone tell it from its twins in the file
    has_twin: bool = False
    is_distinctive: bool = False  # no unrelated file would hold these rows, so it counts under any name

    @classmethod
    def of(cls, rows: Rows, number: int, is_long: bool) -> "Mark":
        others = sorted(rows.prints)
        place, own = others.index(number), rows.prints[number]
        near = [*others[max(0, place - NEIGHBOURS) : place], *others[place + 1 : place + 1 + NEIGHBOURS]]
        neighbours = {each - number: rows.prints[each] for each in near}
        mark = cls(names=rows.names, number=number, own=own, neighbours=neighbours)
        twins = [each for each in rows.like(own) if each != number]
        mark.has_twin = bool(twins)
        mark.is_distinctive = is_long or len(set(neighbours.values()) - {own}) >= 2
        for side in (-1, 1):
            # In a run of equal rows, the next one that is appended would have the same neighbours.
            is_in_a_run = own in [each for offset, each in neighbours.items() if offset * side > 0]
            if not is_in_a_run and not any(mark._has_side(rows, twin, side) for twin in twins):
                mark.sides.append(side)
        return mark

    @property
    def contents(self) -> set[str]:
        return {each.content for each in (self.own, *self.neighbours.values())}

    def has_the_name_of(self, rows: Rows) -> bool:
        return self.names[-1] in rows.names or rows.names[-1] in self.names

    def find(self, rows: Rows) -> int | None:
        """The number of the marked row, if it is in this file. A mark never takes more than one."""
        has_the_name = self.has_the_name_of(rows)
        if not (has_the_name or self.is_distinctive) or not (candidates := rows.like(self.own)):
            return None
        places = {self.number + offset: each for offset, each in self.neighbours.items()}
        agreeing = [each.fits(rows.prints.get(number)) for number, each in places.items() if number in rows.known]
        if self.number in candidates and all(agreeing) and (has_the_name or agreeing or not places):
            return self.number
        for number in candidates:  # rows were added or removed before it
            if any(self._has_side(rows, number, side) for side in self.sides):
                return number
        if self.has_twin or rows.has_gaps or len(candidates) > 1 or self._was_removed(rows):
            return None
        kept = [each for each in self.neighbours.values() if rows.like(each)]  # the file was sorted
        return candidates[0] if has_the_name and 2 * len(kept) > len(self.neighbours) else None

    def _has_side(self, rows: Rows, number: int, side: int) -> bool:
        beside = {number + offset: each for offset, each in self.neighbours.items() if offset * side > 0}
        return bool(beside) and all(each.fits(rows.prints.get(place)) for place, each in beside.items())

    def _was_removed(self, rows: Rows) -> bool:
        """The rows on either side of it now follow one another."""
        if not {-1, 1} <= self.neighbours.keys():
            return False
        return any(self.neighbours[1].fits(rows.prints.get(number + 1)) for number in rows.like(self.neighbours[-1]))


def hashed_names(source: str, digest: Callable[..., str]) -> list[str]:
    """The file's name, and that name with each more of its folders. How many a corpus shows depends on its others."""
    steps: Iterable[str] = reversed(_PACKED_OR_ROTATED.sub("", source).split("/"))
    return [digest("name", name) for name in accumulate(steps, lambda rest, folder: f"{folder}/{rest}")]
