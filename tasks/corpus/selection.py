"""The rows of one file that pass `--where`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from saliency_ops.errors import InputError
from saliency_ops.tasks.corpus.records import Record, as_text, batches
from saliency_ops.tasks.corpus.values import Order, orders_of, separator_of, to_number, to_time, to_truth
from saliency_ops.tasks.corpus.where import NUMBER, TEXT, TIME, Where

_MISSING = ("", "na", "n/a", "nan", "nat", "null", "none", "-", "\\n")  # where a number, date or truth value belongs


@dataclass
class Filter:
    where: Where
    file_name: str
    columns: list[str | None]  # for each use of a column, its name in this file
    date_order: Order | None
    _orders: dict[tuple[str, str | None], Order] = field(default_factory=dict)

    def apply(self, read: Callable[[], Iterable[Record]]) -> Iterator[tuple[int, Record]]:
        """With their numbers in the file. A row that cannot be judged stays, with its fault, so that it is reported."""
        done = 0
        for batch in batches(read()):
            uses = zip(self.columns, self.where.uses, strict=True)
            cells = [[self._cell(record, name, use.kind, read) for record in batch] for name, use in uses]
            passes = self.where.passes(cells, len(batch))
            for number, (record, is_kept) in enumerate(zip(batch, passes, strict=True), done + 1):
                if is_kept or record.fault:
                    yield number, record
            done += len(batch)

    def _cell(self, record: Record, name: str | None, kind: str | None, read: Callable[[], Iterable[Record]]) -> Any:
        if name is None or not (text := as_text(record.values.get(name))):
            return None
        if kind == TEXT:
            return text.encode(errors="replace").decode()
        if text.strip().lower() in _MISSING:
            return None
        order = self.date_order
        if kind == TIME and order is None and len(orders_of(text)) > 1:
            key = name, separator_of(text)
            order = self._orders.get(key) or self._orders.setdefault(key, self._order(*key, record, read()))
        try:
            return to_time(text, order) if kind == TIME else (to_number if kind == NUMBER else to_truth)(text)
        except ValueError:
            record.fault = record.fault or f"--where needs {kind} in {name!r} (not {text[:40]!r})"
            return None

    def _order(self, name: str, separator: str | None, doubtful: Record, records: Iterable[Record]) -> Order:
        """As the column's other dates of that form show it. Dots are Europe's way, unless they show otherwise."""
        texts = (as_text(record.values.get(name)) or "" for record in records)
        possible = (orders_of(text) for text in texts if separator_of(text) == separator)
        shown = {order for orders in possible if len(orders) == 1 for order in orders}
        if not shown and separator == ".":
            return "day-first"
        if len(shown) != 1:
            raise InputError(
                f"{doubtful.values[name]!r} in {self.file_name}, {doubtful.place}, could be two dates, and the column"
                f" {name!r} does not settle which. Pass --date-order day-first or month-first."
            )
        return shown.pop()
