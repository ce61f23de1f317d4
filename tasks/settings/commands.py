"""The settings of whole commands."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
)

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings.base import Date, Several, option
from saliency_ops.tasks.settings.explaining import Explaining
from saliency_ops.tasks.settings.measuring import Measuring
from saliency_ops.tasks.settings.operating import Alerting, Stored, Working
from saliency_ops.tasks.settings.protocols import PROTOCOLS
from saliency_ops.tasks.settings.reading import Reading, Texts
from saliency_ops.tasks.settings.windows import PLACEHOLDER, Window, parse_age


class AuditSettings(Measuring, Alerting, Working, Stored, Explaining, Reading):
    name: str | None = option(None, "AUDIT", "names the series, which has one current run per model and window")
    shard_size: PositiveInt | None = option(None, "ROWS", "rows per shard (default: chosen from the corpus)")
    max_failed: Annotated[float, Field(ge=0, le=1)] = option(0.05, "SHARE", "fail the run if more of its rows fail")
    no_report: bool = option(False, None, "write no HTML report")

    @property
    def audit_name(self) -> str | None:
        """Windows are a series even without a name."""
        return self.name or (" ".join(self.corpus) if self.date else None)

    def settled(self) -> Self:
        """With the protocol's choices where the user made none, and with "today" as a date, however long it takes."""
        preset = PROTOCOLS[self.protocol] if self.protocol else {}
        chosen = {key for key in self.model_fields_set if getattr(self, key)}  # Prefect's form sends empty lists
        changes: dict[str, Any] = {key: preset[key] for key in preset.keys() - chosen}
        if self.date and (window := self.chosen_window()):
            changes["date"] = str(window)
        return self.model_copy(update=changes)

    def of_results(self) -> dict[str, Any]:
        """Those that bear on the results."""
        operational = {*Alerting.model_fields, *Working.model_fields, "store", "shard_size", "max_failed", "no_report"}
        return self.model_dump(mode="json", include=AuditSettings.model_fields.keys() - operational)

    def of_window(self, window: Window) -> "AuditSettings":
        own = self.model_dump(include=set(AuditSettings.model_fields))
        return AuditSettings.model_validate(own | {"date": str(window)})


class LateSettings(AuditSettings):
    """An audit whose labels lie in other files, as those of a backfill, a schedule and a check may."""

    late_labels: Several = option((), "FILES", "files or patterns of labels that came later, to join by id")
    late_id: str | None = option(None, "COL", "the column of ids in those files (default: that of --id)")
    late_label: Several = option((), "COL", "the column of labels in those files (default: guessed)")

    def late_labelling(self) -> "LabelSettings | None":
        if not self.late_labels:
            return None
        if not (column := self.late_id or self.id):
            raise InputError("--late-labels joins labels by id. Name the corpus's column of ids with --id.")
        patterns = tuple(PLACEHOLDER.sub("*", each) for each in self.late_labels)
        return LabelSettings(corpus=patterns, id=column, label=self.late_label, store=self.store, name=self.audit_name)


class BackfillSettings(LateSettings):
    from_: Date = option(..., "DATE", "the first window")
    to: Date = option(..., "DATE", "the last window")
    dry_run: bool = option(False, None, "list what each window lacks, estimate time and storage, and change nothing")

    def windows(self) -> list[Window]:
        first = Window.parse(self.from_, "--from", self.window, self.timezone)
        last = Window.parse(self.to, "--to", self.window, self.timezone, is_last=True)
        if not (windows := list(first.through(last))):
            raise InputError(f"--from {self.from_} is after --to {self.to}.")
        self.check_windowed(first)
        self.late_labelling()
        return windows


class ScheduleSettings(LateSettings):
    cron: str = option(..., "CRON", 'when to run, in `timezone`, such as "0 2 * * *"')
    lag: NonNegativeInt = option(0, "N", "audit the window that lies N before the scheduled time's; 1 is yesterday")
    lookback: NonNegativeInt = option(0, "N", "also run the N windows before it again, for late data")

    def backfill(self, scheduled: datetime, date: str | None = None) -> BackfillSettings:
        """What one run does: the scheduled time's windows, or that of a date."""
        last = Window.holding(scheduled, self.window, self.timezone).back(self.lag)
        span = {"from_": date or str(last.back(self.lookback)), "to": date or str(last)}
        return BackfillSettings.model_validate(self.model_dump(include=set(LateSettings.model_fields)) | span)


class LabelSettings(Stored, Reading):
    corpus: Several = option((), "LABELS", "files, folders or glob patterns, in any format that a corpus may have")
    id: str = option(..., "COL", "the column of document ids, as in documents.doc_id")
    run: Several = option((), "RUN", "label only this run (default: every current run)")
    name: str | None = option(None, "AUDIT", "label only the runs of this audit")
    no_report: bool = option(False, None, "do not write the labelled runs' reports again")
    dry_run: bool = option(False, None, "list what would be done, and change nothing")


class VerifySettings(Working, Stored):
    run: Several = option((), "RUN", "check only this run")
    dry_run: bool = option(False, None, "list what is wrong, and change nothing")


class PruneSettings(Stored):
    run: Several = option((), "RUN", "also retire this run, though it is not superseded")
    keep_tokens: str | None = option(None, "AGE", "retire the token scores of older runs, such as 90d; the sums stay")
    grace: str = option("7d", "AGE", "delete only what has been retired for this long; 0 for at once")
    dry_run: bool = option(False, None, "list what would be done, and change nothing")

    def durations(self) -> tuple[timedelta, timedelta | None]:
        keep = None if self.keep_tokens is None else parse_age(self.keep_tokens, "--keep-tokens")
        return parse_age(self.grace, "--grace"), keep


class IdfSettings(Texts):
    corpus: Several = option((), "CORPUS", "files, folders or glob patterns (default: Wikipedia, from the Hub)")
    model: Several = option(..., "NAME_OR_DIR", "a model whose tokens to count")
    articles: PositiveInt = option(50_000, "N", "the size of the random sample")
    wikipedia: str = option("20231101.en", "DUMP", "the dump and language of wikimedia/wikipedia")
    name: str | None = option(None, "SOURCE", "what idf_source calls the table (default: the corpus's file name)")
    out: str | None = option(None, "FILE", "write the table here (default: the cache, where audits find it)")
    workers: NonNegativeInt | None = option(None, "N", "Ray actors; 0 works in this process (default: by cores)")

    def reading(self) -> Reading:
        return Reading(**self.model_dump(include=set(Texts.model_fields)), no_label=True)
