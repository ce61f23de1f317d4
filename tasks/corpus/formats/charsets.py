"""Which encoding a text file has: chardet's guess, shown with some words, unless --encoding overrules it."""

import codecs
import heapq
import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import chardet

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.formats.base import CHUNK, CorpusFile

# Those that today's programs save. With DOS's and other old code pages, Western text is often taken for one of them.
_CANDIDATES = [
    *("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "mac-roman"),
]
_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # by a byte-order mark, which is no guess
_MOST_CHUNKS, _MOST_LINES = 64, 200  # how far to look for lines that tell the encoding
_SAMPLE_BYTES, _CONTEXT_BYTES = 4096, 200  # enough to tell encodings apart, and to show the language of an accent
_SAMPLE_LINES = 4
_NOT_PLAIN = re.compile(rb"[\0\x80-\xff]")
_ACCENTED_WORD = re.compile(r"\w{0,12}[^\x00-\x7f]+\w{0,12}")


def with_encoding(file: CorpusFile, name: str) -> tuple[CorpusFile, list[str]]:
    """The file with its encoding, and notices that call it `name`."""
    with file.open_bytes() as stream:
        if (marked := json.detect_encoding(stream.peek(4))) in _MARKED:
            return replace(file, encoding=marked), []
        sample = _sample(list(islice(_telling_lines(stream), _MOST_LINES)))
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES - 1, include_encodings=_CANDIDATES)
    encoding, asked = codec_name(found["encoding"] or "utf-8"), file.reading.encoding
    if asked and not encoding.startswith(f"{codec_name(asked)}-"):  # as in utf-16-le
        return replace(file, encoding=codec_name(asked)), []
    if encoding.startswith("utf"):
        return replace(file, encoding=encoding), []
    words = dict.fromkeys(_ACCENTED_WORD.findall(sample.decode(encoding, "replace")))
    shown = ", ".join(word[:30] for word in islice(words, 5))
    notice = f"Reading {name} as {encoding}. If these look wrong, pass --encoding: {shown}"
    return replace(file, encoding=encoding), [notice]


def _telling_lines(stream: BinaryIO) -> Iterator[bytes]:
    """The lines that are not plain ASCII, each from a little before its first accent. Others say nothing."""
    for chunk in islice(iter(lambda: stream.read(CHUNK) + stream.readline(CHUNK), b""), _MOST_CHUNKS):
        for line in chunk.splitlines(keepends=True):
            if (not line.isascii() or 0 in line) and (found := _NOT_PLAIN.search(line)):
                yield line[max(0, found.start() - _CONTEXT_BYTES) :][: _SAMPLE_BYTES + 1]


def _sample(lines: list[bytes]) -> bytes:
    """The few lines with the most accents. They tell the most, and one damaged line rules UTF-8 out for chardet."""
    if lines and 0 not in lines[0]:  # UTF-16, with its zeros, cannot be cut at line ends
        count = min(_SAMPLE_LINES, math.ceil(len(lines) / 2))
        lines = heapq.nlargest(count, lines, key=lambda line: len(_NOT_PLAIN.findall(line)))
    return b"".join(lines)[:_SAMPLE_BYTES]


def codec_name(typed: str) -> str:
    try:
        "".encode(typed)
    except LookupError:
        raise InputError(f"--encoding {typed} is not a text encoding. Try utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(typed).name
