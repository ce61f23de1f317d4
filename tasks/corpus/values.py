"""Numbers, truth values and times, as people and their programs write them. Each parser raises ValueError."""

import math
import re
import warnings
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Literal
from unicodedata import normalize

from dateutil import parser

Order = Literal["day-first", "month-first"]
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
_DOUBTFUL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234 are either about one or over a thousand
_BY_MARK = {
    mark: re.compile(rf"[+-]?(\d*[{mark}]\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+([{mark}]\d+)?)")
    for mark, other in (".,", ",.")
}
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])")
_COUNT = re.compile(r"(\d{5}|\d{9,10}|\d{12,13})(\.\d+)?")
_EXCEL_EPOCH, _UNIX_EPOCH = datetime(1899, 12, 30), datetime(1970, 1, 1)
_MONTHS = 12


def is_doubtful_number(text: str) -> bool:
    return bool(_DOUBTFUL.fullmatch(text.strip()))


def decimal_mark_of(text: str) -> str | None:
    """Where a number has a dot or a comma, and only one reading."""
    marks = [mark for mark, pattern in _BY_MARK.items() if pattern.fullmatch(text.strip())]
    return marks[0] if len(marks) == 1 else None


def to_number(text: str, mark: str | None = None) -> Decimal:
    """Without a `mark`, 1.234 is a fraction and 1,234 is not read."""
    text = re.sub(r"(?<=\d)[\s'](?=\d{3})", "", normalize("NFKC", text).strip()).replace("\u2212", "-")
    if mark := mark or decimal_mark_of(text):
        text = text.replace("," if mark == "." else ".", "").replace(",", ".")
    if "_" in text or not math.isfinite(float(text)):
        raise ValueError(text)
    return Decimal(text)


def to_truth(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip().lower())) is None:
        raise ValueError(text)
    return truth


def orders_of(text: str) -> set[Order]:
    """The ways to read a date such as 01/02/2026. None for a date that has the same meaning either way."""
    if not (found := _NUMERIC_DATE.search(text)) or (first := int(found[1])) == (second := int(found[3])):
        return set()
    possible: dict[Order, bool] = {"day-first": second <= _MONTHS, "month-first": first <= _MONTHS}
    return {order for order, is_possible in possible.items() if is_possible}


def separator_of(text: str) -> str | None:
    return found[2] if (found := _NUMERIC_DATE.search(text)) else None


def to_time(text: str, order: Order | None, zone: tzinfo = UTC) -> datetime:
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


def _written(text: str, order: Order | None) -> datetime:
    orders = orders_of(text)
    if (orders and order and order not in orders) or (len(orders) > 1 and not order) or len(text) > 100:
        raise ValueError(text)
    is_day_first = orders == {"day-first"} or (order == "day-first" and bool(orders))
    try:
        with warnings.catch_warnings(action="error"):  # it only warns of a zone that it does not know
            # dateutil fills a missing year, month or day from the default, so two defaults show whether it did.
            one, other = (
                parser.parse(text, default=default, dayfirst=is_day_first)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
            )
    except (OverflowError, Warning):
        raise ValueError(text) from None
    if one != other:
        raise ValueError(text)
    return one
