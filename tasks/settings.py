"""Each command's settings as one frozen object. Its flags, its config keys and Prefect's parameters derive from it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, NonNegativeInt, PositiveInt

from saliency_ops.models.choices import Choices, parse_thresholds
from saliency_ops.tasks.store.layout import DEFAULT_STORE


def option(default: Any, placeholder: str | None, description: str) -> Any:
    return Field(default, title=placeholder, description=description)


Several = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [str(value)] if isinstance(value, str | float) else value)
]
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

    corpus: Several = option((), "CORPUS", "files, folders, glob patterns, or hf://datasets/OWNER/NAME")
    text: str | None = option(None, "COL", "the column that holds the text, or a dotted path (default: guessed)")
    text_pair: str | None = option(None, "COL", "the column of a pair's second text, or of a question's context")
    where: str | None = option(None, "SQL", "read only the rows for which this holds, such as \"lang = 'en'\"")
    date_order: Literal["auto", "day-first", "month-first"] = option(
        "auto", None, "how --where reads 01/02/2026; auto goes by the column's other dates"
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


class Explaining(Seeded):
    """Which model is explained, and how."""

    model: str = option(..., "NAME_OR_DIR", "the model: a Hub name, a folder or a PEFT adapter")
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
    precision: Literal["auto", "fp32", "bf16", "fp16"] = option("auto", None, "auto is bf16 where the hardware has it")
    engine: Literal["auto", "tuned", "general"] = option("auto", None, "auto is the tuned engine where it fits")
    allow_pickle: bool = option(False, None, "load pickled weights, which can run code")
    allow_remote_code: bool = option(False, None, "run the Python code that comes with the model")

    def choices(self) -> Choices:
        return Choices(self.max_length, self.long, self.head, parse_thresholds(self.threshold))


class AuditSettings(Explaining, Reading):
    store: str = option(DEFAULT_STORE, "DIR", "the folder for results")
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
    name: str | None = option(None, "AUDIT", "a name for the audit column of every view")
    workers: NonNegativeInt | None = option(
        None, "N", "Ray actors; 0 works in this process (default: one per GPU, or per four cores)"
    )
    shard_size: PositiveInt | None = option(None, "ROWS", "rows per shard (default: chosen from the corpus)")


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
