"""Which encoding a file has. A wrong guess changes words unseen, so only Windows-1252 is ever guessed, and aloud."""

import codecs
import re
from collections.abc import Iterable

from saliency_ops.errors import InputError

SURVEYED_BYTES = 64 << 20
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE_BYTES, _LEAST_CUT_BYTES = 1 << 16, 1 << 15
_MOST_CHAOS, _MOST_LEAD = 0.6, 0.1  # in charset-normalizer's scores
_LEAST_VALID_SHARE = 0.1  # of the lines beyond ASCII; another encoding's are almost never valid UTF-8 by chance
# Of Western languages only Icelandic has these, and they are how Turkish and Czech letters look in Windows-1252.
_RARE_LETTERS, _MOST_RARE_SHARE = "ðýþÐÝÞ", 0.05
_ACCENTED_WORD = re.compile(r"\w{0,12}[^\x00-\x7f]\w{0,12}")


def declared_encoding(start: bytes, asked: str | None) -> str | None:
    """What a byte-order mark, the user or UTF-16's zero bytes say."""
    try:
        "".encode(asked or "utf-8")
    except LookupError:
        raise InputError(f"--encoding {asked} is not a text encoding. Try utf-8, cp1252 or utf-16.") from None
    if marked := next((name for mark, name in _MARKS.items() if start.startswith(mark)), None):
        return marked
    even, odd = (start[first::2].count(0) > len(start) // 4 for first in (0, 1))
    wide = {(True, False): "utf-16-be", (False, True): "utf-16-le"}.get((even, odd))
    if asked and (name := codecs.lookup(asked).name) != "utf-16":
        return name
    return wide or (asked and "utf-16-le")


def guess_encoding(name: str, chunks: Iterable[bytes]) -> tuple[str, list[str]]:
    """The encoding, and notices."""
    valid_count, others = 0, list[bytes]()
    for chunk in chunks:
        if chunk.isascii():
            continue
        lines = [line for line in chunk.splitlines() if not line.isascii()]
        invalid = [line for line in lines if not is_utf8(line)]
        valid_count, others = valid_count + len(lines) - len(invalid), others + invalid
        if valid_count > _SAMPLE_BYTES // 100 or sum(map(len, others)) > _SAMPLE_BYTES:
            break
    if valid_count >= _LEAST_VALID_SHARE * (valid_count + len(others)):
        return "utf-8", []
    from charset_normalizer import from_bytes

    sample = b"\n".join(others)[: 4 * _SAMPLE_BYTES]
    best = from_bytes(sample).best()
    western = from_bytes(sample, cp_isolation=["cp1252"], threshold=_MOST_CHAOS, preemptive_behaviour=False).best()
    accents = [each for each in str(western or "") if not each.isascii()]
    is_foreign = sum(each in _RARE_LETTERS for each in accents) > _MOST_RARE_SHARE * len(accents)
    if western is None or is_foreign or (best and best.coherence > western.coherence + _MOST_LEAD):
        guess = f" It may be {best.encoding}." if best else ""
        raise InputError(f"{name} is not UTF-8, nor clearly Windows-1252.{guess} Name its encoding with --encoding.")
    words = ", ".join(list(dict.fromkeys(_ACCENTED_WORD.findall(str(western))))[:3])
    return "cp1252", [f"Reading {name} as Windows-1252. If these look wrong, pass --encoding: {words}"]


def error_handler(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def is_utf8(data: bytes) -> bool:
    """Allowing for a sample that ends in the middle of a character."""
    try:
        codecs.utf_8_decode(data, "strict", len(data) < _LEAST_CUT_BYTES)
    except UnicodeDecodeError:
        return False
    return True
