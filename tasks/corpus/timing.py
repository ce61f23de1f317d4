"""The rows of one file that lie in a window, by their `--timestamp`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.records import Record
from saliency_ops.tasks.corpus.values import Notation
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import Window
from saliency_ops.tasks.settings.windows import zone_named


class Span(BaseModel):
    """What a whole file's times cover, so that it is not read for a window outside them."""

    first: datetime | None = None
    last: datetime | None = None
    untimed_count: int = 0
    untimed_place: str | None = None

    def meets(self, window: Window) -> bool:
        return bool(self.first and self.last and self.first < window.end and self.last >= window.start)


@dataclass
class Timing:
    window: Window
    column: str
    times: Notation
    span: Span | None = None  # once the file has been read to its end

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records in the window. One with no time is in no window, so that none counts twice."""
        start, end, zone = self.window.start, self.window.end, zone_named(self.window.timezone)
        span = Span()
        for record in records:
            try:
                time = self.times.time(record, self.column, zone).replace(tzinfo=UTC)
            except InputError:
                raise
            except ValueError:
                span.untimed_count, span.untimed_place = span.untimed_count + 1, span.untimed_place or record.place
                continue
            span.first, span.last = min(span.first or time, time), max(span.last or time, time)
            if start <= time < end:
                yield record
        self.span = span

    def doubts(self) -> list[str]:
        if not (self.span and self.span.untimed_count):
            return []
        rows = f"{counted(self.span.untimed_count, 'row')} of {self.times.file_name}, such as {self.span.untimed_place}"
        return [f"No window holds {rows}: there is no time that can be read in {self.column!r}."]
