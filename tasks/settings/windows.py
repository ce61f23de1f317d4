"""Windows of time: the hours, days, weeks or months of one time zone's clock, and the paths that hold their data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from saliency_ops.basics.errors import InputError

Unit = Literal["hour", "day", "week", "month"]
PLACEHOLDER = re.compile(r"\{date(?::([^{}]+))?\}")
_HOUR = timedelta(hours=1)
_LONGEST: dict[Unit, timedelta] = {"hour": _HOUR, "day": 24 * _HOUR, "week": 7 * 24 * _HOUR, "month": 31 * 24 * _HOUR}
_YEARS = range(1900, 3000)


class NoData(InputError):
    """A window, or a whole corpus, has no rows."""

    @staticmethod
    def is_told_by(message: str) -> bool:
        return bool(re.match(r"The window \S+ has no data", message))


@dataclass(frozen=True)
class Window:
    """The hour that a clock repeats in autumn is one window of two hours; the one that it skips in spring is none."""

    clock: datetime  # its start, as the zone's clocks show it
    unit: Unit
    timezone: str

    @classmethod
    def holding(cls, moment: datetime, unit: Unit, timezone: str) -> "Window":
        """A moment without a zone is in the window's."""
        clock = moment.astimezone(zone_named(timezone)).replace(tzinfo=None) if moment.tzinfo else moment
        clock = clock.replace(minute=0, second=0, microsecond=0, fold=0, hour=clock.hour if unit == "hour" else 0)
        days = {"week": clock.weekday(), "month": clock.day - 1}.get(unit, 0)
        return cls(clock - timedelta(days), unit, timezone)

    @classmethod
    def parse(cls, text: str, flag: str, unit: Unit, timezone: str, is_last: bool = False) -> "Window":
        """The first of the windows that a month, day or time touches, or the last."""
        today = datetime.now(zone_named(timezone)).date()
        text = {"today": str(today), "yesterday": str(today - timedelta(1))}.get(text, text)
        is_month = bool(re.fullmatch(r"\d{4}-\d\d", text))
        try:
            moment = datetime.fromisoformat(f"{text}-01" if is_month else text)
            if moment.year not in _YEARS:
                raise ValueError(text)
        except ValueError:
            raise InputError(
                f"{flag} cannot be {text!r}. Write 2026-03-01, 2026-03, 2026-03-01T14, today or yesterday."
            ) from None
        if is_last and len(text) <= len("2026-03-01"):
            moment = cls.holding(moment, "month" if is_month else "day", timezone)._next().clock - _HOUR
        return cls.holding(moment, unit, timezone)

    def __str__(self) -> str:
        return self.clock.strftime({"hour": "%Y-%m-%dT%H", "month": "%Y-%m"}.get(self.unit, "%Y-%m-%d"))

    @property
    def start(self) -> datetime:
        return self.clock.replace(tzinfo=zone_named(self.timezone)).astimezone(UTC)

    @property
    def end(self) -> datetime:
        return self._next().start

    def back(self, count: int = 1) -> "Window":
        window = self
        while count:
            window = self.holding(window.clock - _HOUR, self.unit, self.timezone)
            if window.start < window.end:  # the hour that clocks skip in spring does not count
                count -= 1
        return window

    def through(self, last: "Window") -> Iterator["Window"]:
        window = self
        while window.clock <= last.clock:
            if window.start < window.end:
                yield window
            window = window._next()

    def paths(self, pattern: str) -> list[str]:
        """The pattern for each of its hours, and so for each day of a week whose files lie by day."""

        def at(clock: datetime) -> str:
            return PLACEHOLDER.sub(lambda found: clock.strftime(found[1] or "%Y-%m-%d"), pattern)

        hours = range((self._next().clock - self.clock) // _HOUR)
        return list(dict.fromkeys(at(self.clock + hour * _HOUR) for hour in hours))

    def owns(self, pattern: str) -> bool:
        """Whether no window beside it has one of the same paths."""
        return set(self.paths(pattern)).isdisjoint(self.back().paths(pattern) + self._next().paths(pattern))

    def _next(self) -> "Window":
        return replace(self, clock=self.holding(self.clock + _LONGEST[self.unit], self.unit, self.timezone).clock)


def parse_age(text: str, flag: str) -> timedelta:
    if not (found := re.fullmatch(r"0|(\d{1,4})([smhdw])", text)):
        raise InputError(f"{flag} cannot be {text!r}. Write 0, or a number with s, m, h, d or w, as in 30d.")
    units = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
    return timedelta(**{units[found[2]]: int(found[1])}) if found[1] else timedelta()


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"The time zone {name!r} is unknown. Write it as in Europe/Berlin, or UTC.") from None
