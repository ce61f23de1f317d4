"""Keep a file's forgotten rows out of the store while it is being read."""

from collections.abc import Callable, Iterable

from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.forgotten import Erasure, Forgotten, publish_erasure
from saliency_ops.tasks.store.parts import Row, blank
from saliency_ops.tasks.store.store import Store


class Screen:
    """A mark goes by a row's neighbours. So `all_rows` gives the whole file again, with the rows that are not taken."""

    def __init__(self, store: Store, forgotten: Forgotten, name: str, all_rows: Callable[[], Iterable[Row]]) -> None:
        self._store, self._forgotten, self._name, self._all_rows = store, forgotten, name, all_rows
        self._marked: dict[bool, set[int]] = {}

    def blanked(self, rows: list[Row]) -> list[Row]:
        if not self._forgotten:
            return rows
        late = self._mark_late(rows)
        return [blank(row) if row["doc_id"] in late or self.is_forgotten(row) else row for row in rows]

    def is_forgotten(self, row: Row, as_typed: bool = False) -> bool:
        """A line may have been forgotten while its label was still read as part of its text."""
        if self._forgotten.covers(row):
            return True
        if self._forgotten.may_be_marked(row) and row["number"] in self._marked_numbers(as_typed):
            return True
        return row["line"] not in (None, row["text"]) and self.is_forgotten(_as_typed(row), as_typed=True)

    def _marked_numbers(self, as_typed: bool) -> set[int]:
        if as_typed not in self._marked:
            rows = map(_as_typed, self._all_rows()) if as_typed else self._all_rows()
            self._marked[as_typed] = self._forgotten.find_in_file(self._name, rows)
        return self._marked[as_typed]

    def _mark_late(self, rows: list[Row]) -> set[str]:
        """Rows that were forgotten while their part was damaged could not be marked then. Returns their ids."""
        forgotten = self._forgotten
        if late := [row for row in rows if forgotten.awaits_mark(row["doc_id"])]:
            marks = [forgotten.late_mark("read", row["doc_id"]) for row in late]
            marks += [forgotten.digest("id", row["doc_id"]) for row in late if not row["number"]]
            erasure = Erasure(marks=marks, row_marks=forgotten.marks_for(rows, late))
            publish_erasure(self._store, paths.FORGOTTEN, erasure)
        return {row["doc_id"] for row in late}


def _as_typed(row: Row) -> Row:
    return row | {"text": row["line"], "key": None}
