"""How a corpus becomes documents."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings.base import Date, Seeded, Settings, Several, Size, option
from saliency_ops.tasks.settings.windows import PLACEHOLDER, Unit, Window, zone_named

NO_COLUMN = "none"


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
        (),
        "CORPUS",
        "files, folders or glob patterns, local or at s3://, gs:// or abfs://; or hf://datasets/OWNER/NAME",
    )
    text: str | None = option(None, "COL", "the column that holds the text, or a dotted path (default: guessed)")
    text_pair: str | None = option(None, "COL", "the column of a pair's second text, or of a question's context")
    where: str | None = option(None, "SQL", "read only the rows for which this holds, such as \"lang = 'en'\"")
    date_order: Literal["auto", "day-first", "month-first"] = option(
        "auto", None, "how to read 01/02/2026; auto goes by the column's other dates"
    )
    input_format: str = option(
        "auto",
        "FORMAT",
        "such as jsonl, csv, xlsx, lines (a text a line) or texts (a text a file); auto goes by endings",
    )
    encoding: str | None = option(None, "NAME", "of text files, such as cp1251 (default: guessed; for JSON, UTF-8)")
    delimiter: Literal["auto", "comma", "semicolon", "tab", "bar"] = option("auto", None, "of CSV and TSV files")
    quotes: Literal["auto", "doubled", "backslash", "single", "none"] = option(
        "auto", None, "how CSV files write a quote in a text; single is for 'texts in single quotes'"
    )
    line_label: Literal["auto", "first", "last", "none"] = option(
        "auto", None, "which word of each line of plain text is its label"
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
    label: Annotated[Several, BeforeValidator(lambda value: value or ())] = option(
        (), "COL", "the column of gold classes, numbers or answers, or a 0/1 column per class (default: guessed)"
    )
    no_label: bool = option(False, None, "read no labels")
    served: str | None = option(
        None, "COL|none", "the column of the classes that production answered (default: guessed)"
    )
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
