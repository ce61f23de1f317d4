"""The input formats. A new one is a `Reader` in a file of this folder, and a line in `FORMATS`."""

import json
from dataclasses import replace

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.problems.pictures import SUFFIXES
from saliency_ops.tasks.corpus.formats import charsets, conll, delimited, folders, jsonl, parquet, plain, workbook
from saliency_ops.tasks.corpus.formats.base import CorpusFile, Reader

IMAGES, TEXTS = "images", "texts"  # each file is one row, and all of them together count as one file
PLAIN = "txt"  # not a format yet: the content says whether it is lines, a table or JSON
FORMATS: dict[str, tuple[type[Reader], tuple[str, ...]]] = {
    "jsonl": (jsonl.JsonReader, (".jsonl", ".ndjson")),
    "json": (jsonl.JsonReader, (".json",)),
    "csv": (delimited.DelimitedReader, (".csv",)),
    "tsv": (delimited.DelimitedReader, (".tsv", ".tab")),
    "xlsx": (workbook.WorkbookReader, (".xlsx", ".xlsm")),
    "parquet": (parquet.ParquetReader, (".parquet", ".pq")),
    "arrow": (parquet.ArrowReader, (".arrow", ".feather")),
    "conll": (conll.ConllReader, (".conll", ".iob", ".iob2", ".bio")),
    "lines": (plain.LinesReader, ()),
    TEXTS: (folders.TextFolderReader, ()),
    IMAGES: (folders.FolderReader, SUFFIXES),
}
BY_ENDING = {ending: name for name, (_, endings) in FORMATS.items() for ending in endings} | {".txt": PLAIN}
_BINARY = {b"PAR1": "a Parquet file", b"PK\3\4": "a zip or xlsx file", b"\xfd7zXZ": "an xz file", b"ARROW1": "Arrow"}
_LFS_POINTER = b"version https://git-lfs"


def check_format(name: str) -> None:
    if name != "auto" and name not in FORMATS:
        raise InputError(f"There is no --input-format {name!r}. {choices(name, ['auto', *FORMATS])}")


def open_reader(file: CorpusFile) -> Reader:
    notices = list[str]()
    if not file.members:
        with file.open_bytes() as stream:
            start = stream.read(len(_LFS_POINTER))
        if start == _LFS_POINTER:
            raise InputError(f"{file.name} is only a Git LFS pointer. Run `git lfs pull` to get the file.")
        if file.format == PLAIN or FORMATS[file.format][0].is_text:
            file, notices = _as_text(file, start)
    return FORMATS[file.format][0](file, notices)


def _as_text(file: CorpusFile, start: bytes) -> tuple[CorpusFile, list[str]]:
    """The file with its encoding and its format settled, and notices."""
    if kind := next((kind for mark, kind in _BINARY.items() if start.startswith(mark)), None):
        raise InputError(f"{file.name} is {kind}, not text. Unpack it, or name its format with --input-format.")
    if file.format in ("json", "jsonl"):  # UTF-8, unless its first bytes show UTF-16 or UTF-32
        asked, marked = charsets.codec_name(file.reading.encoding or "utf-8"), json.detect_encoding(start)
        return replace(file, encoding=asked if marked == "utf-8" else marked), []
    file, notices = charsets.with_encoding(file, file.name)
    if file.format in (PLAIN, "tsv") and file.reading.input_format == "auto" and conll.is_conll(file):
        return replace(file, format="conll"), [*notices, f"Reading {file.name} as conll; --input-format chooses."]
    if file.format != PLAIN:
        return file, notices
    if (found := plain.find_format(file)) == "lines":
        notices.append("Reading each line as a text; --input-format texts reads each file as one.")
    else:
        notices.append(f"Reading {file.name} as {found}; --input-format lines reads each line as a text.")
    return replace(file, format=found), notices
