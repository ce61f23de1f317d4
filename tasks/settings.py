"""Each command's settings as one frozen object. Its flags, its config keys and Prefect's parameters derive from it."""

from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from saliency_ops.errors import InputError
from saliency_ops.models.choices import Choices, parse_thresholds
from saliency_ops.tasks.accepted import accepted_cues
from saliency_ops.tasks.store.layout import DEFAULT_STORE
from saliency_ops.tasks.windows import PLACEHOLDER, Unit, Window, parse_age, zone_named

MIN_DOC_COUNT = 3


def option(default: Any, placeholder: str | None, description: str) -> Any:
    return Field(default, title=placeholder, description=description)


Several = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [str(value)] if isinstance(value, str | float) else value)
]
Date = Annotated[str, BeforeValidator(lambda value: value.isoformat() if isinstance(value, date) else value)]
Size = Annotated[ByteSize, Field(gt=0)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Seeded(Settings):
    seed: int = option(0, "N", "for everything that is drawn at random")


class Limits(Settings):
    """What one row or file may hold."""

    max_document_size: Size = option(5_000_000, "SIZE", "skip a text of more characters, such as 20M")
    max_line_size: Size = option(32_000_000, "SIZE", "skip a line, CSV row or JSON item of more characters")
    max_nesting: Annotated[int, Field(ge=1, le=500)] = option(100, "N", "skip a JSON row that is nested deeper")
    max_decompressed_size: Size | None = option(
        None, "SIZE", "refuse a file that unpacks to more bytes, such as 10GB (default: 500 times its size)"
    )


class Texts(Limits, Seeded):
    """Where the texts are."""

    corpus: Several = option(
        (), "CORPUS", "files, folders or glob patterns, local or s3://; or hf://datasets/OWNER/NAME"
    )
    text: str | None = option(None, "COL", "the column that holds the text, or a dotted path (default: guessed)")
    text_pair: str | None = option(None, "COL", "the column of a pair's second text, or of a question's context")
    where: str | None = option(None, "SQL", "read only the rows for which this holds, such as \"lang = 'en'\"")
    date_order: Literal["auto", "day-first", "month-first"] = option(
        "auto", None, "how to read 01/02/2026; auto goes by the column's other dates"
    )
    input_format: Literal["auto", "jsonl", "json", "csv", "tsv", "xlsx", "parquet", "arrow", "lines", "texts"] = option(
        "auto", None, "auto goes by the endings; lines is a text a line, and texts a text a file"
    )
    encoding: str | None = option(None, "NAME", "of text files, such as cp1251 (default: Unicode or Windows-1252)")
    delimiter: Literal["auto", "comma", "semicolon", "tab", "bar"] = option("auto", None, "of CSV and TSV files")
    quotes: Literal["auto", "doubled", "backslash", "none"] = option(
        "auto", None, "how CSV files write a quote in a text"
    )
    no_header: bool = option(False, None, "tables have no header: their columns are named 1, 2, ...")
    sheet: str | None = option(None, "NAME", "the worksheet of an xlsx file (default: the first with a text column)")
    json_key: str | None = option(None, "KEY", "the key under which a JSON file's one object holds the rows")
    split: str | None = option(None, "NAME", "a data set's split, such as validation")
    subset: str | None = option(None, "NAME", "a data set's subset, which the datasets library calls a configuration")


class Reading(Texts):
    """How a corpus becomes documents."""

    image: str | None = option(None, "COL", "the column of images, as paths or bytes (default: guessed)")
    mask: str | None = option(None, "COL", "the column of images that mark each image's foreground")
    label: str | None = option(None, "COL", "the column of gold classes, numbers or answers (default: guessed)")
    no_label: bool = option(False, None, "read no labels")
    id: str | None = option(None, "COL", "the column of document ids (default: FILE:ROW)")
    keep: Several = option((), "COL", "a column to carry into documents.meta")
    rationale: str | None = option(None, "COL", "the column of [start, end] character spans that people marked")
    label_map: Several = option((), "LABEL=CLASS", "the model's class for a label; with no CLASS, the label means none")
    limit: PositiveInt | None = option(None, "N", "read only the first N rows")
    sample: PositiveInt | None = option(None, "N", "read only N rows, drawn at random with --seed")
    date: Date | None = option(None, "DATE", "read one window: the paths with this {date}, or by --timestamp")
    window: Unit = option("day", None, "the length of a window; a week starts on Monday")
    timezone: str = option("UTC", "ZONE", "of the windows, and of timestamps that have none, such as Europe/Berlin")
    timestamp: str | None = option(None, "COL", "the column of times that puts each row in its window")

    def chosen_window(self) -> Window | None:
        if self.date is None:
            if self.timestamp or self.window != "day" or any(map(PLACEHOLDER.search, self.corpus)):
                raise InputError("Say which window to read with --date, or run a range of them by `saliency backfill`.")
            return None
        window = Window.parse(self.date, "--date", self.window, self.timezone)
        if window.start == window.end:
            raise InputError(f"The clocks of {self.timezone} skip the hour {window}.")
        self.check_windowed(window)
        return window

    def check_windowed(self, window: Window) -> None:
        """No row may count in two windows."""
        zone_named(self.timezone)
        for pattern in () if self.timestamp else self.corpus:
            if not PLACEHOLDER.search(pattern):
                raise InputError(
                    f"Every window would read all of {pattern}. Put {{date}} in the path, or name the column of times"
                    " with --timestamp."
                )
            if not window.owns(pattern):
                raise InputError(
                    f"{pattern} is the same path for one {self.window} and the next. Change --window, name the column"
                    " of times with --timestamp, or give {date} a format, as in {date:%Y-%m-%d/%H}."
                )


class Explaining(Seeded):
    """Which model is explained, and how."""

    model: str = option(..., "NAME_OR_DIR", "the model or PEFT adapter: a Hub name, a folder or s3://BUCKET/PATH")
    explainer: Several = option(
        (),
        "SPEC",
        "NAME or NAME:KEY=VALUE,... as `saliency explainers` lists them (default: decoded-gradcam and gates)",
    )
    decoder: str | None = option(None, "NAME_OR_DIR", "the model's pre-trained base (default: found from the model)")
    max_length: PositiveInt | None = option(None, "N", "read N tokens at once (default: the model's limit)")
    long: Literal["truncate", "windows"] = option("truncate", None, "cut a longer text, or read it all in windows")
    head: Literal["auto", "single-label", "multi-label", "one-logit", "regression"] = option(
        "auto", None, "what the outputs mean; auto goes by the model's config"
    )
    threshold: Several = option(
        (), "[CLASS=]P", "where a class starts to be predicted, unless the head is single-label"
    )
    precision: Literal["auto", "fp32", "tf32", "bf16", "fp16"] = option(
        "auto", None, "auto is bf16 where the hardware has it"
    )
    engine: Literal["auto", "tuned", "general"] = option("auto", None, "auto is the tuned engine where it fits")
    allow_pickle: bool = option(False, None, "load pickled weights, which can run code")
    allow_remote_code: bool = option(False, None, "run the Python code that comes with the model")

    def choices(self) -> Choices:
        return Choices(self.max_length, self.long, self.head, parse_thresholds(self.threshold))


class Stored(Settings):
    store: str = option(DEFAULT_STORE, "DIR_OR_URL", "the folder of results, or s3://BUCKET/PATH")


class Working(Settings):
    """Where the work runs. It changes no result."""

    workers: NonNegativeInt | None = option(
        None, "N", "Ray actors; 0 works in this process (default: one per GPU, or per four cores)"
    )
    address: str | None = option(
        None, "RAY_ADDRESS", "a Ray cluster: auto or HOST:PORT from one of its nodes, or http://HOST:8265 from outside"
    )
    gpus_per_worker: Annotated[float, Field(ge=0, le=1)] | None = option(
        None, "SHARE", "such as 0.5 for two actors on each GPU, or 0 for none (default: 1 where there are GPUs)"
    )
    timeout: PositiveFloat = option(600, "SECONDS", "replace an actor that finishes no batch for this long")


class Alerting(Settings):
    """What someone should be told of. It changes no result."""

    alert: Several = option(
        (),
        "SPEC",
        "drift, new-shortcut, watched-word, no-better-than-random, failed-rows or skipped-rows; any :KEY=VALUE,...",
    )
    watch: Several = option((), "WORD", "alert if this is among a class's top words")
    baseline: str | None = option(
        None, "RUN", "what alerts compare with, as in `saliency compare` (default: the windows or the run before)"
    )
    notify: Several = option((), "TYPE/NAME", "a Prefect block that sends the alerts, such as slack-webhook/audits")


class AuditSettings(Alerting, Working, Stored, Explaining, Reading):
    games: NonNegativeInt | Literal["all"] = option(200, "N|all", "documents for the games and metrics; 0 for none")
    metric: Several = option((), "SPEC", "a metric beside the games, such as aopc; `saliency explainers` lists them")
    metrics_only: bool = option(False, None, "leave out the two games, which cost more than most metrics")
    target: Several = option(("predicted",), "predicted|label|CLASS", "the class to explain")
    protocol: Literal["dls", "attcat", "gradsam", "chefer", "chefer-images"] | None = option(
        None,
        "dls|attcat|gradsam|chefer|chefer-images",
        "a paper's own explainers, target and metrics, where you name none",
    )
    idf: str = option("wikipedia", "wikipedia|corpus|FILE", "the document frequencies that weight the aggregates")
    min_doc_count: PositiveInt = option(MIN_DOC_COUNT, "N", "leave words in fewer documents out of the findings")
    accept: Annotated[Several, AfterValidator(accepted_cues)] = option(
        (), "WORD,...", "words that are fair cues, and so no shortcuts"
    )
    name: str | None = option(None, "AUDIT", "names the series, which has one current run per model and window")
    shard_size: PositiveInt | None = option(None, "ROWS", "rows per shard (default: chosen from the corpus)")
    max_failed: Annotated[float, Field(ge=0, le=1)] = option(0.05, "SHARE", "fail the run if more of its rows fail")
    no_report: bool = option(False, None, "write no HTML report")

    @property
    def audit_name(self) -> str | None:
        """Windows are a series even without a name."""
        return self.name or (" ".join(self.corpus) if self.date else None)

    def of_results(self) -> dict[str, Any]:
        """Those that bear on the results."""
        operational = {*Alerting.model_fields, *Working.model_fields, "store", "shard_size", "max_failed", "no_report"}
        return self.model_dump(mode="json", include=AuditSettings.model_fields.keys() - operational)

    def of_window(self, window: Window) -> "AuditSettings":
        own = self.model_dump(include=set(AuditSettings.model_fields))
        return AuditSettings.model_validate(own | {"date": str(window)})


class BackfillSettings(AuditSettings):
    from_: Date = option(..., "DATE", "the first window")
    to: Date = option(..., "DATE", "the last window")
    dry_run: bool = option(False, None, "list what each window lacks, and change nothing")

    def windows(self) -> list[Window]:
        first = Window.parse(self.from_, "--from", self.window, self.timezone)
        last = Window.parse(self.to, "--to", self.window, self.timezone, is_last=True)
        if not (windows := list(first.through(last))):
            raise InputError(f"--from {self.from_} is after --to {self.to}.")
        self.check_windowed(first)
        return windows


class ScheduleSettings(AuditSettings):
    cron: str = option(..., "CRON", 'when to run, in `timezone`, such as "0 2 * * *"')
    lag: NonNegativeInt = option(0, "N", "audit the window that lies N before the scheduled time's; 1 is yesterday")
    lookback: NonNegativeInt = option(0, "N", "also run the N windows before it again, for late data")

    def backfill(self, scheduled: datetime, date: str | None = None) -> BackfillSettings:
        """What one run does: the scheduled time's windows, or that of a date."""
        last = Window.holding(scheduled, self.window, self.timezone).back(self.lag)
        span = {"from_": date or str(last.back(self.lookback)), "to": date or str(last)}
        return BackfillSettings.model_validate(self.model_dump(include=set(AuditSettings.model_fields)) | span)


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
