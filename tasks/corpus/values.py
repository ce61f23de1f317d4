"""Numbers and times, as people and their programs write them. Each parser raises ValueError."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from time import tzname
from unicodedata import normalize

from dateutil import parser, tz

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.records import Record

_BY_MARK = {
    mark: re.compile(rf"[+-]?(\d*[{mark}]\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+([{mark}]\d+)?)")
    for mark, other in (".,", ",.")
}
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])")
_COUNT = re.compile(r"(\d{5}|\d{9,10}|\d{12,13})(\.\d+)?")
_EXCEL_EPOCH, _UNIX_EPOCH = datetime(1899, 12, 30), datetime(1970, 1, 1)
_MONTHS = 12


class Notation:
    """How one file writes numbers and dates. A value with two readings goes by the others of its column."""

    def __init__(self, file_name: str, date_order: str, read: Callable[[list[str]], Iterable[Record]]) -> None:
        self.file_name, self.date_order, self._read = file_name, None if date_order == "auto" else date_order, read
        self._found: dict[object, list[str]] = {}

    def number(self, text: str, column: str) -> Decimal:
        marks = self._shown(column, _decimal_marks, None) if len(_decimal_marks(text)) > 1 else []  # as for 1.234
        return to_number(text, marks[0] if len(marks) == 1 else None)

    def time(self, record: Record, column: str, zone: tzinfo = UTC) -> datetime:
        text = record.text(column) or ""
        if self.date_order or len(_orders_of(text)) < 2:
            return to_time(text, self.date_order, zone)
        orders = self._shown(column, _orders_of, separator := _separator_of(text))
        if len(orders) > 1 or not (orders or separator == "."):  # dates with dots are day-first, unless shown otherwise
            raise InputError(
                f"{text!r} in {self.file_name}, {record.place}, could be two dates, and the column {column!r} does not"
                " settle which. Pass --date-order day-first or month-first."
            )
        return to_time(text, orders[0] if orders else "day-first", zone)

    def _shown(self, column: str, readings_of: Callable[[str], list[str]], separator: str | None) -> list[str]:
        """The readings of those values in the column that have only one. Dates must have the same separator."""
        if (key := (column, readings_of, separator)) not in self._found:
            texts = (record.text(column) or "" for record in self._read([column]))
            readings = (readings_of(text) for text in texts if _separator_of(text) == separator)
            self._found[key] = list({each[0] for each in readings if len(each) == 1})
        return self._found[key]


def _decimal_marks(text: str) -> list[str]:
    """The marks with which a number can be read."""
    return [mark for mark, pattern in _BY_MARK.items() if pattern.fullmatch(text.strip())]


def to_number(text: str, mark: str | None = None) -> Decimal:
    """Without a `mark`, 1.234 is a fraction and 1,234 is not read."""
    text = re.sub(r"(?<=\d)[\s'](?=\d{3})", "", normalize("NFKC", text).strip()).replace("\u2212", "-")
    if len(marks := [mark] if mark else _decimal_marks(text)) == 1:
        text = text.replace("," if marks == ["."] else ".", "").replace(",", ".")
    if "_" in text or not math.isfinite(float(text)):
        raise ValueError(text)
    return Decimal(text)


def _orders_of(text: str) -> list[str]:
    """The ways to read a date such as 01/02/2026. Empty if the date means the same either way."""
    if not (found := _NUMERIC_DATE.search(text)) or (first := int(found[1])) == (second := int(found[3])):
        return []
    possible = {"day-first": second <= _MONTHS, "month-first": first <= _MONTHS}
    return [order for order, is_possible in possible.items() if is_possible]


def _separator_of(text: str) -> str | None:
    return found[2] if (found := _NUMERIC_DATE.search(text)) else None


def to_time(text: str, order: str | None, zone: tzinfo = UTC) -> datetime:
    """In UTC. A time with no zone of its own is in `zone`."""
    text = normalize("NFKC", text).strip()
    if found := _COUNT.fullmatch(text):  # Excel's days, or Unix's seconds or milliseconds
        if len(found[1]) > len("45000"):
            return _UNIX_EPOCH + timedelta(seconds=float(text) / (1000 if len(found[1]) > len("1700000000") else 1))
        time = _EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86400))
    else:
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            time = _written(text, order)
    try:
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC).replace(tzinfo=None)
    except OverflowError:
        raise ValueError(text) from None


def _written(text: str, order: str | None) -> datetime:
    orders = _orders_of(text)
    if (orders and order and order not in orders) or (len(orders) > 1 and not order) or len(text) > 100:
        raise ValueError(text)
    is_day_first = "day-first" in orders and order != "month-first"
    try:
        # dateutil fills a missing year, month or day from the default, so two defaults show whether it did.
        one = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=is_day_first, tzinfos=_zone)
        other = parser.parse(text, default=datetime(2004, 3, 2), dayfirst=is_day_first, tzinfos=_zone)
    except OverflowError:
        raise ValueError(text) from None
    if one != other:
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Left to itself, dateutil only warns of a zone that it does not know."""
    if offset is not None:
        return tz.tzoffset(name, offset)
    if name and name not in tzname:
        raise ValueError(name)
    return tz.tzlocal() if name else None
