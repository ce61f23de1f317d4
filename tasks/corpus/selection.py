"""The rows of one file that pass `--where`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus import values
from saliency_ops.tasks.corpus.records import Record, batches
from saliency_ops.tasks.corpus.values import Order
from saliency_ops.tasks.corpus.where import DAY, NUMBER, TEXT, TRUTH, Use, Where

_MISSING = ("", "na", "n/a", "nan", "nat", "null", "none", "-", "\\n")  # where a number, date or truth value belongs
Read = Callable[[], Iterable[Record]]


@dataclass
class Times:
    """One file's dates and times."""

    file_name: str
    date_order: Order | None
    _orders: dict[tuple[str, str | None], Order] = field(default_factory=dict)

    def parse(self, name: str, text: str, place: str, read: Read, zone: tzinfo = UTC) -> datetime:
        is_doubtful = self.date_order is None and len(values.orders_of(text)) > 1
        return values.to_time(text, self._order(name, text, place, read) if is_doubtful else self.date_order, zone)

    def _order(self, name: str, text: str, place: str, read: Read) -> Order:
        """As the column's other dates of that form show it. Dots are Europe's way, unless they show otherwise."""
        if (name, separator := values.separator_of(text)) not in self._orders:
            possible = (values.orders_of(each) for each in _texts(name, read) if values.separator_of(each) == separator)
            shown = {order for orders in possible if len(orders) == 1 for order in orders}
            if len(shown) > 1 or not (shown or separator == "."):
                raise InputError(
                    f"{text!r} in {self.file_name}, {place}, could be two dates, and the column {name!r} does not"
                    " settle which. Pass --date-order day-first or month-first."
                )
            self._orders[name, separator] = shown.pop() if shown else "day-first"
        return self._orders[name, separator]


@dataclass
class Filter:
    where: Where
    columns: list[str | None]  # for each use of a column, its name in this file
    times: Times
    _marks: dict[str, str | None] = field(default_factory=dict)

    def apply(self, records: Iterable[Record], read: Read) -> Iterator[Record]:
        """A row that cannot be judged stays, with its fault, so that it is reported."""
        for batch in batches(records):
            uses = zip(self.columns, self.where.uses, strict=True)
            cells = [[self._cell(record, name, use, read) for record in batch] for name, use in uses]
            passes = self.where.passes(cells, len(batch))
            yield from (record for record, is_kept in zip(batch, passes, strict=True) if is_kept or record.fault)

    def _cell(self, record: Record, name: str | None, use: Use, read: Read) -> Any:
        if name is None or not (text := record.text(name)):
            return None
        if isinstance(record.get(name), list) and not use.takes_lists:
            raise InputError(f"The column {name!r} holds lists. In --where, write it as {use.column}::varchar[].")
        if use.kind == TEXT:
            return text.encode(errors="replace").decode()
        if text.strip().lower() in _MISSING:
            return None
        try:
            if use.kind == TRUTH:
                return values.to_truth(text)
            if use.kind == NUMBER:
                return values.to_number(text, self._mark(name, read) if values.is_doubtful_number(text) else None)
            time = self.times.parse(name, text, record.place, read)
            return time.date() if use.kind == DAY else time
        except InputError:
            raise
        except ValueError:
            record.fault = record.fault or f"--where needs {use.kind} in {name!r} (not {text[:40]!r})"
            return None

    def _mark(self, name: str, read: Read) -> str | None:
        """The decimal mark, as the column's other numbers show it."""
        if name not in self._marks:
            shown = set(map(values.decimal_mark_of, _texts(name, read))) - {None}
            self._marks[name] = shown.pop() if len(shown) == 1 else None
        return self._marks[name]


def _texts(name: str, read: Read) -> Iterator[str]:
    return (record.text(name) or "" for record in read())
