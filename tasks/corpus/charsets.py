"""Which encoding a text file has: chardet's guess, shown with some words, unless --encoding overrules it."""

import codecs
import json
import re
from typing import BinaryIO

import chardet

from saliency_ops.basics.errors import InputError

_CHUNK, _MOST_CHUNKS = 1 << 20, 64
_SAMPLE_BYTES = 1 << 12  # enough to tell encodings apart; a larger sample is likelier to hold a damaged line
# Those that today's programs save. With DOS's and other old code pages, Western text is often taken for one of them.
_CANDIDATES = [
    *("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "mac-roman", "iso8859-2"),
]
_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # by a byte-order mark, which is no guess
_ACCENTED_WORD = re.compile(r"\w{0,12}[^\x00-\x7f]+\w{0,12}")


def find_encoding(name: str, stream: BinaryIO, asked: str | None) -> tuple[str, list[str]]:
    """The encoding, and notices."""
    if (marked := json.detect_encoding(start := stream.read(4))) in _MARKED:
        return marked, []
    sample = b""
    for _ in range(_MOST_CHUNKS):  # a line of plain ASCII says nothing about the encoding
        if not (chunk := start + stream.read(_CHUNK) + stream.readline(_CHUNK)) or len(sample) >= _SAMPLE_BYTES:
            break
        sample += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii() or 0 in line)
        start = b""
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_CANDIDATES)
    guess = codec_name(found["encoding"] or "utf-8")
    if asked and not guess.startswith(f"{codec_name(asked)}-"):  # as in utf-16-le
        return codec_name(asked), []
    if guess.startswith("utf"):
        return guess, []
    words = list(dict.fromkeys(_ACCENTED_WORD.findall(sample[:_SAMPLE_BYTES].decode(guess, "replace"))))
    shown = ", ".join(word[:30] for word in words[:5])
    return guess, [f"Reading {name} as {guess}. If these look wrong, pass --encoding: {shown}"]


def codec_name(typed: str) -> str:
    try:
        "".encode(typed)
    except LookupError:
        raise InputError(f"--encoding {typed} is not a text encoding. Try utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(typed).name
