"""Open a corpus: find its files, a reader for each, and the part that each column plays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from saliency_ops.errors import InputError
from saliency_ops.names import fold
from saliency_ops.tasks.corpus import columns as naming
from saliency_ops.tasks.corpus.columns import Columns
from saliency_ops.tasks.corpus.delimited import DelimitedReader
from saliency_ops.tasks.corpus.documents import Document, OpenFile
from saliency_ops.tasks.corpus.files import IMAGES, CorpusFile, find_files
from saliency_ops.tasks.corpus.images import FolderReader
from saliency_ops.tasks.corpus.jsonl import JsonReader
from saliency_ops.tasks.corpus.parquet import ArrowReader, ParquetReader
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.settings import Reading

_HEAD_RECORDS = 1000
_NOUNS = {"text": "the text", "text_pair": "a second text", "image": "images"}
_CLASHES = [
    ("label", "no_label"),
    *((of_images, of_texts) for of_images in ("image", "mask") for of_texts in ("text", "text_pair", "rationale")),
]


@dataclass(frozen=True)
class Corpus:
    files: list[OpenFile]
    limit: int | None
    notices: list[str]

    @property
    def columns(self) -> Columns:
        """The first file's. Only labels may be in some files and not in others."""
        return self.files[0].columns

    @property
    def has_labels(self) -> bool:
        return any(file.columns.label for file in self.files)

    def documents(self) -> Iterator[Document]:
        return islice(chain.from_iterable(each.documents() for each in self.files), self.limit)

    def class_names(self) -> dict[str, str]:
        """What the files themselves say that their labels' indexes mean."""
        declared = [
            each.reader.class_names(each.columns.label)
            for each in self.files
            if isinstance(each.reader, ParquetReader) and each.columns.label
        ]
        if any(names != declared[0] for names in declared):
            raise InputError("The corpus's files name their labels' indexes differently. Audit them apart.")
        return declared[0] if declared else {}

    def check_readable(self) -> None:
        if all(document.reason for document in self.documents()):
            reason = next(self.documents()).reason or ""
            hint = ' From pandas, write JSON with orient="records".' * ("an object, not" in reason)
            hint += " Paths start at the folder of the file that holds them." * ("file does not exist" in reason)
            noun = "an image" if self.columns.image else "a text"
            raise InputError(f"No row of the corpus has {noun} that can be read. In the first, {reason}.{hint}")


def open_corpus(reading: Reading, outside: Path | None = None) -> Corpus:
    """Find the files and their columns. What the first file's columns suggest holds for all the files."""
    for one, other in _CLASHES:
        if getattr(reading, one) and getattr(reading, other):
            raise InputError(f"Pass {_flag(one)} or {_flag(other)}, not both.")
    found = find_files(reading.corpus, outside)
    if not (image := found[0].beside) or reading.text:
        return _open(found, reading)
    hint = (
        f"Because of {found[0].name}, images such as {image.name} are not read. To read them instead, give a quoted"
        f" pattern, such as 'FOLDER/**/*{image.suffix}'."
    )
    try:
        corpus = _open(found, reading)
    except InputError as error:
        raise InputError(f"{error} {hint}") from error
    return corpus if corpus.columns.image else replace(corpus, notices=[*corpus.notices, hint])


def _open(found: list[CorpusFile], reading: Reading) -> Corpus:
    files, notices, settled = [], [], reading
    for file in found:
        reader = _reader(file, settled)
        head = list(islice(reader.records(), _HEAD_RECORDS))
        if not head:
            notices.append(f"{file.name} has no rows.")
            continue
        names = _names(file, reader, head, settled)
        if not (settled.text or settled.image):
            if isinstance(reader, DelimitedReader) and not reading.no_header and naming.looks_like_data(names):
                raise InputError(f"{file.name} seems to have no header. Pass --no-header, or if it has one, --text.")
            guessed = _guess_inputs(reading, names, head, file)
            settled = settled.model_copy(update=guessed)
            notices += [
                f"Reading {_NOUNS[part]} from the column {name!r}; {_flag(part)} chooses another."
                for part, name in guessed.items()
                if file.format != IMAGES
            ]
        label = reading.label
        if not label and not reading.no_label and (label := naming.guess_label(names, bool(settled.text_pair))):
            notices.append(
                "Reading labels from the names of the images' folders; --no-label reads none."
                if file.format == IMAGES
                else f"Reading labels from the column {label!r}; --label chooses another, --no-label none."
            )
        if "header" in reader.form:
            notices.append(f"The header of {file.name} is on {reader.form['header']}; what is above it is not read.")
        if settled.text and not reading.text and not naming.matches(settled.text, names):
            raise InputError(f"{file.name} has no column {settled.text!r}, which holds the text in the earlier files.")
        files.append(OpenFile(file, reader, names, _columns(settled, label, names, file.name)))
    if not files:
        raise InputError(f"The corpus has no rows: {', '.join(reading.corpus)}.")
    return Corpus(files, reading.limit, list(dict.fromkeys(notices)))


def _guess_inputs(reading: Reading, names: list[str], head: list[Record], file: CorpusFile) -> dict[str, str]:
    if reading.text_pair:
        others = [name for name in names if name not in naming.matches(reading.text_pair, names)]
        return {"text": naming.guess_text(others or names, head, file.name)}
    guessed = naming.guess_inputs(names, head, file.name)
    if reading.mask and "image" not in guessed:
        raise InputError("--mask goes with images. Name their column with --image.")
    return guessed


def _reader(file: CorpusFile, reading: Reading) -> Reader:
    if file.format == IMAGES:
        if reading.text or reading.text_pair:
            raise InputError(f"{file.name} holds image files, which have no --text.")
        return FolderReader(file)
    if file.format in ("parquet", "arrow"):
        return (ParquetReader if file.format == "parquet" else ArrowReader)(file)
    encoding = file.encoding(reading.encoding)
    if file.format == "jsonl":
        return JsonReader(file, encoding)
    text_names = [fold(named)] if (named := reading.text or reading.image) else naming.HEADER_NAMES
    return DelimitedReader(file, encoding, text_names, has_header=not reading.no_header)


def _names(file: CorpusFile, reader: Reader, head: list[Record], reading: Reading) -> list[str]:
    names = reader.columns
    if names is None:
        names = list(dict.fromkeys(name for record in head for name in record.values))
        asked = filter(None, [*(getattr(reading, part) for part in naming.PARTS), *reading.keep])
        if not all(naming.matches(each, names) for each in asked):  # a sparse field may first appear further down
            names = list(dict.fromkeys(name for record in reader.records() for name in record.values))
    if not names:
        cause = f"{head[0].place} is {head[0].fault}" if head[0].fault else "it names no columns"
        raise InputError(f"{file.name} cannot be read as {file.format}: {cause}.")
    return names


def _columns(reading: Reading, label: str | None, names: list[str], file: str) -> Columns:
    asked = {part: getattr(reading, part) for part in naming.PARTS} | {"label": label}
    found = {part: name and naming.find_column(name, _flag(part), names, file) for part, name in asked.items()}
    return Columns(
        **found, keep={name: naming.find_column(name, "--keep", names, file) for name in sorted(reading.keep)}
    )


def _flag(part: str) -> str:
    return f"--{part.replace('_', '-')}"
