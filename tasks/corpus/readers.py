"""The reader for a file."""

import json
import re
from collections.abc import Collection
from dataclasses import replace

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.charsets import codec_name, find_encoding
from saliency_ops.tasks.corpus.delimited import DelimitedReader
from saliency_ops.tasks.corpus.dialects import DELIMITERS
from saliency_ops.tasks.corpus.files import IMAGES, PLAIN, TEXTS, CorpusFile
from saliency_ops.tasks.corpus.folders import FolderReader, TextFolderReader
from saliency_ops.tasks.corpus.jsonl import JsonReader
from saliency_ops.tasks.corpus.parquet import ArrowReader, ParquetReader
from saliency_ops.tasks.corpus.plain import FASTTEXT, LinesReader
from saliency_ops.tasks.corpus.records import Reader
from saliency_ops.tasks.corpus.streams import TextFile, open_bytes
from saliency_ops.tasks.settings import Texts

_BINARY = {
    b"PAR1": "a Parquet file",
    b"PK\x03\x04": "a zip or xlsx file",
    b"\xfd7zXZ": "an xz file",
    b"ARROW1": "Arrow",
}
_LFS_POINTER = b"version https://git-lfs"
_FIRST_LINES, _FIRST_CHARACTERS = 20, 1 << 16


def open_reader(file: CorpusFile, reading: Texts, text_names: Collection[str]) -> tuple[CorpusFile, Reader]:
    """The file with its format settled, and its reader. `text_names` are the folded names that mark a header."""
    if file.format == IMAGES:
        if reading.text or reading.text_pair:
            raise InputError(f"{file.name} holds image files, which have no --text.")
        return file, FolderReader(file)
    reader: Reader
    if file.format == TEXTS:
        reader = TextFolderReader(file, reading)
        if reading.input_format == "auto":
            reader.notices.append("Reading each file as one text; --input-format lines reads each line as one.")
        return file, reader
    with file.reading(), file.path.open("rb") as stream:
        if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise InputError(f"{file.name} is only a Git LFS pointer. Run `git lfs pull` to get the file.")
    if file.format in ("parquet", "arrow"):
        return file, (ParquetReader if file.format == "parquet" else ArrowReader)(file, reading)
    if file.format == "xlsx":
        from saliency_ops.tasks.corpus.workbook import WorkbookReader

        return file, WorkbookReader(file, reading, text_names)
    encoding, notices = _encoding(file, reading)
    source = TextFile(file, encoding, reading)
    if file.format == PLAIN:
        source = replace(source, file=(file := replace(file, format=_plain_format(source, text_names))))
        if file.format == "lines":
            notices.append("Reading each line as a text; --input-format texts reads each file as one.")
        else:
            notices.append(f"Reading {file.name} as {file.format}; --input-format lines reads each line as a text.")
    if file.format in ("json", "jsonl"):
        reader = JsonReader(source, text_names, reading.json_key)
    elif file.format == "lines":
        reader = LinesReader(source, reading.line_label)
    else:
        reader = DelimitedReader(source, reading, text_names)
    reader.form, reader.notices = {"encoding": encoding} | reader.form, notices + reader.notices
    return file, reader


def _encoding(file: CorpusFile, reading: Texts) -> tuple[str, list[str]]:
    with open_bytes(file, reading) as stream:
        start = stream.read(256)
        if kind := next((kind for mark, kind in _BINARY.items() if start.startswith(mark)), None):
            raise InputError(f"{file.name} is {kind}, not text. Unpack it, or name its format with --input-format.")
    if file.format in ("json", "jsonl"):  # UTF-8, unless its first bytes show UTF-16 or UTF-32
        marked = json.detect_encoding(start)
        return codec_name(reading.encoding) if reading.encoding and marked == "utf-8" else marked, []
    with open_bytes(file, reading) as stream:
        return find_encoding(file.name, stream, reading.encoding)


def _plain_format(source: TextFile, text_names: Collection[str]) -> str:
    """Spreadsheets save tables as .txt too."""
    with source.text() as stream:
        lines = [line for line in re.split(r"[\r\n]+", stream.read(_FIRST_CHARACTERS)) if line.strip()][:_FIRST_LINES]
    if lines and re.match(r'\s*(\[\s*)?\{\s*"', "".join(lines[:3])):
        return "jsonl"
    if lines and fold(lines[0].strip('"')) in text_names:
        return "tsv"
    if any(map(FASTTEXT.search, lines)):
        return "lines"
    for delimiter in DELIMITERS.values():
        # The header is the first line that has the delimiter. In prose, a space follows a comma.
        cells = next((line for line in lines[:4] if delimiter in line), "").split(delimiter)
        is_prose = delimiter != "\t" and any(cell.startswith(" ") for cell in cells)
        if not is_prose and any(fold(cell.strip('"')) in text_names for cell in cells):
            return "tsv" if delimiter == "\t" else "csv"
    if len(lines) > 1 and all("\t" in line.strip() for line in lines[:-1]):
        raise InputError(f"{source.file.name} has a tab in every line. Pass --input-format tsv, or lines to keep them.")
    return "lines"
