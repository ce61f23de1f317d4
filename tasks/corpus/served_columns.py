"""Where a log has the answers that production gave, and the days on which it gave them."""

from dataclasses import replace
from datetime import UTC, date

from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.columns import find_if_present, matches
from saliency_ops.tasks.corpus.documents import Dating, OpenFile
from saliency_ops.tasks.corpus.records import Record
from saliency_ops.tasks.corpus.values import Notation
from saliency_ops.tasks.settings import NO_COLUMN
from saliency_ops.tasks.settings.windows import zone_named

_SERVED_NAMES = ("served", "served_class", "served_label", "prediction", "predicted", "predicted_class",
                 "predicted_label", "pred", "y_pred", "model_prediction")  # fmt: skip
_TIME_NAMES = ("timestamp", "served_at", "predicted_at", "logged_at", "created_at", "datetime", "time", "ts", "date",
               "day")  # fmt: skip


def with_served(source: OpenFile, times: Notation) -> tuple[OpenFile, list[str]]:
    """The file, told where its served answers are, and notices."""
    reading, notices = source.reader.reading, []
    if reading.served == NO_COLUMN:
        return source, []
    if reading.served:
        column = find_if_present(reading.served, "served", source.names, source.file.name)
    else:
        taken = [*replace(source.columns, keep={}).names(), *map(fold, reading.label)]
        found = [name for name in source.names if fold(name) in _SERVED_NAMES and {name, fold(name)}.isdisjoint(taken)]
        column = found[0] if len(found) == 1 else None
        if column:
            notices = [f"Reading served answers from the column {column!r}; --served chooses another, or none."]
        elif found:
            notices = [f"Reading no served answers, as they could be in {' or '.join(found)}; --served chooses."]
    if column is None:
        return source, notices
    return replace(source, columns=replace(source.columns, served=column), dating=_dating(source, times)), notices


def _dating(source: OpenFile, times: Notation) -> Dating | None:
    reading = source.reader.reading
    asked = [reading.timestamp] if reading.timestamp else _TIME_NAMES
    if not (found := [name for each in asked for name in matches(each, source.names)]):
        return None
    column, zone = found[0], zone_named(reading.timezone)

    def day_of(record: Record) -> date | None:
        try:
            return times.time(record, column, zone).replace(tzinfo=UTC).astimezone(zone).date()
        except (ValueError, OverflowError):  # the day only helps to describe a finding
            return None

    return Dating(column, day_of)
