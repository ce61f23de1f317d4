"""Open a corpus: find its files, a reader for each, and the part that each column plays."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus import columns as naming
from saliency_ops.tasks.corpus import exports
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.documents import OpenFile
from saliency_ops.tasks.corpus.files import CorpusFile, bare_path, find_files, partitions
from saliency_ops.tasks.corpus.headers import TableReader
from saliency_ops.tasks.corpus.nested import field_names
from saliency_ops.tasks.corpus.readers import open_reader
from saliency_ops.tasks.corpus.records import Reader, Record, batches
from saliency_ops.tasks.corpus.selection import Filter, Times
from saliency_ops.tasks.corpus.timing import Timing
from saliency_ops.tasks.corpus.where import Where
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import NoData, Reading, Window

_INPUTS = {"text": "the text", "text_pair": "a second text", "image": "images"}  # which every file must have
_CLASHES = [
    ("label", "no_label"),
    ("limit", "sample"),
    *((of_images, of_texts) for of_images in ("image", "mask") for of_texts in ("text", "text_pair", "rationale")),
]


def open_corpus(reading: Reading, outside: str | None = None, classes: Sequence[str] = ()) -> Corpus:
    """With the model's `classes`, columns that are named after them can be the labels."""
    for one, other in _CLASHES:
        if getattr(reading, one) and getattr(reading, other):
            raise InputError(f"Pass {_flag(one)} or {_flag(other)}, not both.")
    found, passed_over = find_files(reading, outside, window := reading.chosen_window())
    hints = []
    if passed_over:
        hints.append(
            f"{counted(len(passed_over), 'file')} of another kind than {found[0].name}, such as {passed_over[0].name},"
            f" will not be read. A quoted pattern picks others, as in 'FOLDER/**/*{passed_over[0].suffix}'."
        )
    try:
        corpus = _open(found, reading, window, classes)
    except InputError as error:
        raise type(error)(" ".join([str(error), *hints])) from error
    for option, key in ("sheet", "sheet"), ("json_key", "layout"):
        if getattr(reading, option) and not any(key in each.reader.form for each in corpus.files):
            raise InputError(f"The corpus has no file to which {_flag(option)} applies.")
    is_manifest = corpus.columns.image and not corpus.files[0].file.members
    return replace(corpus, notices=[*corpus.notices, *([] if is_manifest else hints), *_twin_notices(found)])


def _twin_notices(files: list[CorpusFile]) -> list[str]:
    seen = dict[PurePath, CorpusFile]()
    for file in files:
        if (first := seen.setdefault(bare_path(file.path), file)) is not file:
            return [f"Reading both {first.name} and {file.name}. If one is a copy, its rows count twice."]
    return []


def _open(found: list[CorpusFile], reading: Reading, window: Window | None, classes: Sequence[str]) -> Corpus:
    """What the first file's columns suggest holds for all the files."""
    files, notices, settled = list[OpenFile](), list[str](), reading
    where = Where(reading.where) if reading.where else None
    optional = _optional_columns(reading, where)
    text_names = [fold(named)] if (named := reading.text or reading.image) else naming.HEADER_NAMES
    for file in found:
        file, reader = open_reader(file, reading, [name for name in text_names if not name.isdecimal()])
        if not (head := next(batches(reader.records()), [])):
            notices.append(f"{file.name} has no rows.")
            continue
        needed = filter(None, [*(getattr(settled, part) for part in _INPUTS), reading.timestamp])
        names = _names(file, reader, head, [*needed, *optional])
        notices += reader.notices + _header_notices(file, reader, reading)
        own = settled
        if not (reading.text or reading.image):
            guessed = _guess_inputs(reading, settled, reader, names, head, file.name)
            own = settled.model_copy(update=guessed)
            settled = settled if files else own
            notices += [
                f"Reading {_INPUTS[part]} from the column {name!r}; {_flag(part)} chooses another."
                for part, name in guessed.items()
                if not file.members and file.format != "lines"
            ]
        label, labelling, label_fields, about_labels = _find_labels(own, file, reader, names, head, classes)
        columns, filter_, timing = _columns(own, label, names, file.name), None, None
        notices += about_labels + _note_text_forms(reader, columns, head)
        times = Times(file.name, None if reading.date_order == "auto" else reading.date_order)
        if where:
            filter_ = Filter(where, [_present(use.column, "--where", names, file.name) for use in where.uses], times)
        if window and reading.timestamp:
            timing = Timing(window, naming.find_column(reading.timestamp, "--timestamp", names, file.name), times)
        files.append(OpenFile(file, reader, names, columns, reading, filter_, timing, None, labelling, label_fields))
    if not files and window:
        raise NoData(f"The window {window} has no data: {found[0].name} has no rows.")
    if not files:
        raise InputError(f"The corpus has no rows: {', '.join(reading.corpus)}.")
    notices += [notice for name, flag in optional.items() for notice in _check_present(name, flag, files)]
    return Corpus(files, reading.limit, reading.sample, reading.seed, list(dict.fromkeys(notices)), window)


def _optional_columns(reading: Reading, where: Where | None) -> dict[str, str]:
    """Those that some files may lack, each with the flag that names it."""
    used = {use.column: "--where" for use in (where.uses if where else [])} | dict.fromkeys(reading.keep, "--keep")
    parts = {getattr(reading, part): _flag(part) for part in ("mask", "id", "rationale") if getattr(reading, part)}
    return used | parts | dict.fromkeys(reading.label, "--label")


def _check_present(name: str, flag: str, files: list[OpenFile]) -> list[str]:
    lacking = [each for each in files if not naming.matches(name, each.names)]
    if len(lacking) == len(files):
        try:
            naming.find_column(name, flag, files[0].names, files[0].file.name)
        except InputError as error:
            raise InputError(f"{error}" + " Put a text in 'single quotes'." * (flag == "--where")) from None
    others = f" and {counted(len(lacking) - 1, 'more file')}" * (len(lacking) > 1)
    return [f"The column {name!r} is missing from {each.file.name}{others}, and empty there." for each in lacking[:1]]


def _header_notices(file: CorpusFile, reader: Reader, reading: Reading) -> list[str]:
    if not reader.has_names:
        otherwise = " If it has one, name its text column with --text." * isinstance(reader, TableReader)
        return [f"{file.name} has no header, so its columns are 1, 2 and so on.{otherwise}"] * (not reading.no_header)
    place, names = reader.form.get("header"), reader.columns or []
    notices = [f"The header of {file.name} ends on {place}; rows are read from below it."] if place else []
    if isinstance(reader, TableReader) and not (
        reading.text or reading.image or naming.known((*naming.HEADER_NAMES, *naming.SURVEY_IDS, "label", "id"), names)
    ):
        notices.append(
            f"Reading {', '.join(names)[:60]!r} as the header of {file.name}; --no-header reads it as a row."
        )
    return notices


def _guess_inputs(
    reading: Reading, settled: Reading, reader: Reader, names: list[str], head: list[Record], file: str
) -> dict[str, str]:
    if earlier := settled.text or settled.image:
        if naming.matches(earlier, names):
            return {}
        if settled.text and not settled.text_pair and len(known := naming.known(naming.TEXT_NAMES, names)) == 1:
            return {"text": known[0]}
        raise InputError(f"{file} has no column {earlier!r}, which the earlier files have. A pattern can leave it out.")
    if isinstance(reader, TableReader) and reader.has_names and naming.looks_like_data(names):
        raise InputError(f"{file} seems to have no header. Pass --no-header, or if it has one, --text.")
    if reading.timestamp:
        names = [name for name in names if name not in naming.matches(reading.timestamp, names)] or names
    if reading.text_pair:
        others = [name for name in names if name not in naming.matches(reading.text_pair, names)]
        return {"text": naming.guess_text(others or names, head, file)}
    guessed = naming.guess_inputs(names, head, file)
    if reading.mask and "image" not in guessed:
        raise InputError("--mask goes with images. Name their column with --image.")
    return guessed


def _note_text_forms(reader: Reader, columns: Columns, head: list[Record]) -> list[str]:
    """Put in the reader's form how texts are made from chats or lists, and give the notices."""
    notices = []
    for part, name in ("text", columns.text), ("text_pair", columns.text_pair):
        if name and (form := exports.text_form(name, head)):
            reader.form[part] = form
            other = f"; {_flag(part)} {name}.assistant or {name}.user.0 picks another" if form == exports.CHAT else ""
            notices.append(f"Reading {name!r} as {form}{other}.")
    return notices


def _find_labels(
    reading: Reading, file: CorpusFile, reader: Reader, names: list[str], head: list[Record], classes: Sequence[str]
) -> tuple[str | None, exports.Labelling | None, list[str], list[str]]:
    """The column, how more than one make a label, every field that holds labels even if none are read, and notices."""
    asked = [name for each in reading.label if (name := _present(each, "--label", names, file.name))]
    taken = {getattr(reading, part) for part in naming.PARTS}
    own = [name for name in names if file.members or name not in partitions(file.folder) or name in head[0].values]
    found = naming.label_candidates(own, reading.text, bool(reading.text_pair))
    found = found or naming.label_candidates(names, reading.text, bool(reading.text_pair))
    if not (found or reader.has_names):
        found = naming.unnamed_label_candidates([name for name in own if name not in taken], head)
    flags = exports.flag_columns(own, head) if asked or not found else []
    labelling = exports.annotated(next(iter(asked), None), names, head) or exports.flagged(asked, flags, classes)
    fields = [*asked, *(labelling.columns if labelling else []), *(found if len(found) == 1 else [])]
    if reading.keep and not reader.has_names and all(map(str.isdecimal, found)):
        found = naming.unnamed_label_candidates([name for name in own if name not in {*taken, *reading.keep}], head)
    if reading.no_label or (reading.label and not asked):
        return None, None, fields, []
    if labelling:
        reader.form["labels"] = labelling.description
        return labelling.columns[0], labelling, fields, [f"Reading as labels {labelling.description}."]
    if asked:
        return asked[0], None, fields, []
    if len(found) == 1:
        source = "the names of the files' folders" if file.members else f"the column {found[0]!r}"
        return found[0], None, fields, [f"Reading labels from {source}; --label chooses another, --no-label none."]
    notices = [f"Reading no labels, as they could be in {' or '.join(found)}; --label chooses."] if found else []
    if len(flags) > 1:
        notices.append(f"The 0/1 columns {', '.join(flags)} are the labels only for a model with those classes.")
    return None, None, fields, notices


def _names(file: CorpusFile, reader: Reader, head: list[Record], asked: list[str]) -> list[str]:
    declared = reader.columns or []
    inner = [name for name in field_names(head, asked) if reader.columns is None or "." in name]
    if not (declared or inner):
        cause = f"in {head[0].place}, {head[0].fault}" if head[0].fault else "it names no columns"
        raise InputError(f"{file.name} cannot be read as {file.format}: {cause}.")
    outer = [] if file.members else list(partitions(file.folder))
    missing = [each for each in asked if not naming.matches(each, [*declared, *inner, *outer])]
    if missing and (reader.columns is None or any("." in each for each in missing)):
        inner = field_names(reader.records(), asked)  # a sparse field may first appear further down
    return [*declared, *(name for name in dict.fromkeys([*inner, *outer]) if name not in declared)]


def _columns(reading: Reading, label: str | None, names: list[str], file: str) -> Columns:
    asked = {part: getattr(reading, part) for part in naming.PARTS} | {"label": label}
    found = {
        part: name and (naming.find_column if part in _INPUTS else _present)(name, _flag(part), names, file)
        for part, name in asked.items()
    }
    return Columns(**found, keep={name: _present(name, "--keep", names, file) for name in sorted(reading.keep)})


def _present(asked: str, flag: str, names: list[str], file: str) -> str | None:
    return naming.find_column(asked, flag, names, file) if naming.matches(asked, names) else None


def _flag(part: str) -> str:
    return f"--{part.replace('_', '-')}"
