"""Open a corpus: find its files, a reader for each, and the part that each column plays."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus import columns as naming
from saliency_ops.tasks.corpus.ahead import for_each
from saliency_ops.tasks.corpus.columns import flag
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.documents import OpenFile
from saliency_ops.tasks.corpus.files import find_files, twin_notices
from saliency_ops.tasks.corpus.formats.base import CorpusFile, Reader
from saliency_ops.tasks.corpus.formats.registry import open_reader
from saliency_ops.tasks.corpus.formats.tables import TableReader
from saliency_ops.tasks.corpus.label_columns import with_labels
from saliency_ops.tasks.corpus.places import partitions
from saliency_ops.tasks.corpus.records import CHAT, Record, field_names, text_form
from saliency_ops.tasks.corpus.served_columns import with_served
from saliency_ops.tasks.corpus.timing import Timing
from saliency_ops.tasks.corpus.values import Notation
from saliency_ops.tasks.corpus.where import Filter, Where
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import NO_COLUMN, NoData, Reading, Window

_CLASHES = [
    ("label", "no_label"),
    ("limit", "sample"),
    *((of_images, of_texts) for of_images in ("image", "mask") for of_texts in ("text", "text_pair", "rationale")),
]


def open_corpus(
    reading: Reading, outside: str | None = None, classes: Sequence[str] = (), start: Path = Path()
) -> Corpus:
    """Examine the start of each file.

    `outside` is the store, and relative paths begin at `start`. For `classes`, see `Corpus.with_classes`.
    """
    for one, other in _CLASHES:
        if getattr(reading, one) and getattr(reading, other):
            raise InputError(f"Pass {flag(one)} or {flag(other)}, not both.")
    found, hints = find_files(reading, outside, window := reading.chosen_window(), start)
    try:
        files, notices = _examine_all(found, reading, window)
    except InputError as error:
        raise type(error)(" ".join([str(error), *hints])) from error
    for option, key in ("sheet", "sheet"), ("json_key", "layout"):
        if getattr(reading, option) and not any(key in each.reader.form for each in files):
            raise InputError(f"The corpus has no file to which {flag(option)} applies.")
    is_manifest = files[0].columns.image and not files[0].file.members  # and so the other files are its images
    notices += twin_notices(found) + ([] if is_manifest else hints)
    return Corpus(files, reading.limit, reading.sample, reading.seed, notices, window).with_classes(classes)


def _examine_all(found: list[CorpusFile], reading: Reading, window: Window | None) -> tuple[list[OpenFile], list[str]]:
    files, notices = list[OpenFile](), dict[str, None]()
    where = Where(reading.where) if reading.where else None
    # The columns that some files may lack, each with the option that names it.
    optional = {use.column: "where" for use in (where.uses if where else [])} | dict.fromkeys(reading.keep, "keep")
    optional |= {name: part for part in ("mask", "id", "rationale") if (name := getattr(reading, part))}
    optional |= dict.fromkeys(reading.label, "label")
    optional |= {reading.served: "served"} if reading.served and reading.served != NO_COLUMN else {}
    inputs = {part: name for part in naming.INPUTS if (name := getattr(reading, part))}
    for file, (reader, head) in zip(found, for_each(_with_head, found), strict=True):
        if not head:
            notices[f"{file.name} has no rows."] = None
            continue
        names = _names(reader, head, [*inputs.values(), *filter(None, [reading.timestamp]), *optional])
        guessed = {} if reading.text or reading.image else _guess_inputs(reader, inputs, names, head)
        columns = naming.find_columns(reading, inputs | guessed, names, file.name)
        inputs = inputs if files else inputs | guessed  # the first file's guess holds for the others
        about_inputs = reader.notices + _note_inputs(reader, columns, guessed, head)
        times = Notation(file.name, reading.date_order, reader.records)
        opened, about_served = with_served(OpenFile(reader.file, reader, names, columns, reading), times)
        opened = with_labels(opened, head)
        notices |= dict.fromkeys(about_inputs + about_served)
        if where:
            used = [naming.find_if_present(use.column, "where", names, file.name) for use in where.uses]
            opened = replace(opened, filter=Filter(where, used, times))
        if window and reading.timestamp:
            column = naming.find_column(reading.timestamp, "timestamp", names, file.name)
            opened = replace(opened, timing=Timing(window, column, times))
        files.append(_sharing(opened, files[-1]) if files else opened)
    if not files and window:
        raise NoData(f"The window {window} has no data: {found[0].name} has no rows.")
    if not files:
        raise NoData(f"The corpus has no rows: {', '.join(reading.corpus)}.")
    return files, [*notices, *(each for name, option in optional.items() for each in _lacking(name, option, files))]


def _sharing(file: OpenFile, earlier: OpenFile) -> OpenFile:
    """Thousands of files have the same columns, and one copy of those is enough."""
    facts = {name: getattr(earlier, name) for name in ("names", "columns", "label_fields", "notices")}
    return replace(file, **facts) if all(getattr(file, name) == each for name, each in facts.items()) else file


def _with_head(file: CorpusFile) -> tuple[Reader, list[Record]]:
    return (reader := open_reader(file)), reader.head()


def _names(reader: Reader, head: list[Record], asked: list[str]) -> list[str]:
    """The file's columns, the paths into its objects, and its Hive partitions."""
    file, declared = reader.file, reader.columns or []
    inner = [name for name in field_names(head, asked) if reader.columns is None or "." in name]
    if not (declared or inner):
        cause = f"in {head[0].place}, {head[0].fault}" if head[0].fault else "it names no columns"
        raise InputError(f"{file.name} cannot be read as {file.format}: {cause}.")
    outer = [] if file.members else list(partitions(file.folder))
    missing = [each for each in asked if not naming.matches(each, [*declared, *inner, *outer])]
    if missing and (reader.columns is None or any("." in each for each in missing)):
        inner = field_names(reader.records(), asked)  # a sparse field may first appear further down
    return [*declared, *(name for name in dict.fromkeys([*inner, *outer]) if name not in declared)]


def _guess_inputs(reader: Reader, settled: dict[str, str], names: list[str], head: list[Record]) -> dict[str, str]:
    """The columns of the inputs, by part, as far as `settled` does not name them."""
    reading, file = reader.reading, reader.file.name
    if earlier := settled.get("text") or settled.get("image"):
        if naming.matches(earlier, names):
            return {}
        if settled.keys() == {"text"} and len(known := naming.known(naming.TEXT_NAMES, names)) == 1:
            return {"text": known[0]}
        raise InputError(f"{file} has no column {earlier!r}, which the earlier files have. A pattern can leave it out.")
    if isinstance(reader, TableReader) and reader.has_names and naming.looks_like_data(names):
        raise InputError(f"{file} seems to have no header. Pass --no-header, or if it has one, --text.")
    for taken in filter(None, [reading.timestamp, reading.text_pair]):
        names = [name for name in names if name not in naming.matches(taken, names)] or names
    if reading.text_pair:
        return {"text": naming.guess_text(names, head, file)}
    guessed = naming.guess_inputs(names, head, file)
    if reading.mask and "image" not in guessed:
        raise InputError("--mask goes with images. Name their column with --image.")
    return guessed


def _note_inputs(reader: Reader, columns: naming.Columns, guessed: dict[str, str], head: list[Record]) -> list[str]:
    """Record in the reader's form how texts are made from chats or lists, and return notices of all the guesses."""
    file, notices = reader.file, []
    if not (reader.has_names or reader.reading.no_header):
        otherwise = " If it has one, name its text column with --text." if isinstance(reader, TableReader) else ""
        notices.append(f"{file.name} has no header, so its columns are 1, 2 and so on.{otherwise}")
    if not file.members and file.format != "lines":
        for part, each in guessed.items():
            notices.append(f"Reading {naming.INPUTS[part]} from the column {each!r}; {flag(part)} chooses another.")
    for part, name in ("text", columns.text), ("text_pair", columns.text_pair):
        if name and (form := text_form(name, head)):
            reader.form[part] = form
            other = f"; {flag(part)} {name}.assistant or {name}.user.0 picks another" if form == CHAT else ""
            notices.append(f"Reading {name!r} as {form}{other}.")
    return notices


def _lacking(name: str, option: str, files: list[OpenFile]) -> list[str]:
    """A notice if some files lack the column, and an error if all do."""
    lacking = [each.file.name for each in files if not naming.matches(name, each.names)]
    if len(lacking) == len(files):
        naming.find_column(name, option, files[0].names, lacking[0])
    others = f" and {counted(len(lacking) - 1, 'more file')}" if lacking[1:] else ""
    return [f"The column {name!r} is missing from {lacking[0]}{others}, and empty there."] if lacking else []
