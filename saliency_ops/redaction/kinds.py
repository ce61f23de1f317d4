"""Where a text has e-mail addresses, phone, card and account numbers, IP addresses and links.

Libraries know what is valid, and `shapes` what people type though it is not. A miss is a leak, so either one counts.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import phonenumbers
import regex
from linkify_it import LinkifyIt
from stdnum import iban, luhn

from saliency_ops.problems.words import UNSPACED
from saliency_ops.redaction import shapes

# Each character stands for one, so that offsets hold: full-width forms, and dashes and spaces of any width.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys(map(ord, "‐‑‒–−"), ord("-"))
_PLAIN |= dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], ord(" "))
# Quick tests, which spare most texts the slow searches.
_HAS_DIGITS = re.compile(r"\d(?:\D{0,6}\d){3}|\d\d[ \-]?[a-zA-Z]{4}")
_HAS_SHAPE = re.compile(r"@|%40|://|[wW]{3}\.|\.(?i:com|me)/|:[\da-fA-F]*:|[\[(](?i:at)[\])]|\s(?i:dot\s|at\s\S+\.\w)")
_HAS_LINK = re.compile(r"\.(?<=\w\.)[^\W\d]{2}|://|@\d")
_CHUNK = re.compile(rf"[^\s、。「」{UNSPACED[1:-1]}]{{4,}}")
_LABEL_END = re.compile(r":(?=[^\W\d][\w\-]*\.)")  # as in `see:example.com`
_LONGEST_LINK = 4000  # characters that the library is given at once
_NEWER_ENDINGS = ["app", "blog", "cloud", "dev", "email", "online", "site", "store", "tech", "xyz"]
# After a full stop that lacks its space, or in a file's name, these are seldom a country's domain.
_WORD_ENDINGS = regex.compile(r"\.(?:a[ms]|b[ey]|do|i[mnst]|m[dery]|no|p[msy]|s[hot]|t[ov]|us|name|pro|shop)\Z")
_LINK_SIGNS = regex.compile(r"(?i)[/?&=#]|www\.")
_URL_PIECE = regex.compile(r"[^/?&=#]+")
_IP = regex.compile(r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![a-z\d])(?:[\da-f]{0,4}:){2,7}[\da-f.]*", regex.I)
_IBAN = regex.compile(r"(?i)[a-z]{2}[ \-]?\d\d(?:(?: {1,2}|[\-.\n])?[a-z\d]){11,30}", regex.ASCII)
_FEWEST_IBAN_DIGITS = 8
_IBAN_SHAPE = regex.compile(r"[A-Z]{2}\d\d[A-Z\d]{11,30}")
_DIGIT_GROUPS = regex.compile(r"(?<!\d)(?=(?:\d[\s\-./_]{0,3}){12})\d++(?:(?:\s{1,2}|\s?[\-./_]\s?)\d++)*+")
_DIGITS = regex.compile(r"\d+")
_CARD_LENGTHS = range(12, 20)
_CARD_GROUPS = [[4, 4, 4, 4], [4, 6, 5], [4, 6, 4]]  # typed like this, it is a card even with a slip in it
_PHONE_LENGTHS = range(7, 16)
_LOCAL_GROUPS = [[3, 2, 2], [3, 2, 3], [4, 4]]  # with no area code, there is nothing to check them against
_GLUED_PHONE_LENGTHS = range(9, 16)  # of one that has letters right before or after it
# Where numbers are typed with no leading zero, and so can look like a quantity or a list.
_REGIONS = ["US", "IN", "CN", "BR", "MX", "RU", "ES", "IT", "PT", "PL", "CZ", "GR", "DK", "NO", "SG", "HK", "TN", "CO"]


class Found(NamedTuple):
    start: int
    end: int
    kind: str


def find_details(text: str, kinds: Collection[str]) -> list[Found]:
    """They may overlap. Of two that start and end alike, the first is the surer."""
    text = text if text.isascii() else text.translate(_PLAIN)
    found = list[Found]()
    if has_digits := bool(_HAS_DIGITS.search(text)):
        found += _ibans(text) if "iban" in kinds else []
        found += _cards(text) if "card" in kinds else []
        found += _international_phones(text) if "phone" in kinds else []
    if has_digits or _HAS_SHAPE.search(text):
        found += [*(_ip_addresses(text) if "ip" in kinds else []), *_by_shape(text)]
    found += _links(text) if "email" in kinds or "url" in kinds else []
    return [each for each in found if each.kind in kinds]


@cache
def _linkify() -> LinkifyIt:
    linkify: LinkifyIt = LinkifyIt().tlds(_NEWER_ENDINGS, True).add("//", None)
    return linkify


def _links(text: str) -> Iterator[Found]:
    if not _HAS_LINK.search(text):
        return
    text = _LABEL_END.sub(" ", text)
    for chunk in (each for each in _CHUNK.finditer(text) if _HAS_LINK.search(each[0])):
        for start in range(chunk.start(), chunk.end(), _LONGEST_LINK // 2):
            for link in _linkify().match(text[start : min(start + _LONGEST_LINK, chunk.end())]) or []:
                if link.schema or _is_bare_link(link.raw):
                    kind = "email" if link.schema == "mailto:" else "url"
                    yield Found(start + link.index, start + link.last_index, kind)


def _is_bare_link(link: str) -> bool:
    """Whether it is no run-on sentence such as `great.It`, though it has no scheme."""
    host, _, path = link.partition("/")
    *names, ending = host.split(".")
    is_plain = len(names) > 1 and len(names[-1]) > 1
    is_word = (len(ending) == 2 and not host.islower()) or (_WORD_ENDINGS.search(host.lower()) and not is_plain)
    return bool(path) or not is_word


def _ip_addresses(text: str) -> Iterator[Found]:
    for match in _IP.finditer(text) if text.count(":") > 1 or text.count(".") > 2 else ():
        address = match[0].rstrip(".")
        address = address if address.endswith("::") else address.removesuffix(":")
        is_version = text[max(match.start() - 8, 0) : match.start()].lower().endswith((" v", "version "))
        if _DIGITS.search(address) and shapes.is_ip_address(address) and not is_version:
            yield Found(match.start(), match.start() + len(address), "ip")


def _ibans(text: str) -> Iterator[Found]:
    """Those that have their country's length and form, whatever their check digits."""
    for match in _IBAN.finditer(text, overlapped=True):
        places = [place for place in range(*match.span()) if text[place].isalnum()]
        typed = "".join(text[place] for place in places).upper()
        for length in range(15, len(typed) + 1):
            number, end = typed[:length], places[length - 1] + 1
            if text[end : end + 1].isdigit() or sum(map(str.isdigit, number)) < _FEWEST_IBAN_DIGITS:
                continue
            mended = number[:2] + iban.calc_check_digits(number) + number[4:]
            is_apart = not text[match.start() - 1 : match.start()].isalnum() and not text[end : end + 1].isalnum()
            if (is_apart or mended == number) and iban.is_valid(mended, check_country=False):
                yield Found(match.start(), end, "iban")


def _cards(text: str) -> Iterator[Found]:
    """A card may stand among other numbers, such as its expiry date."""
    for run in _DIGIT_GROUPS.finditer(text):
        groups = list(_DIGITS.finditer(text, *run.span()))
        for first in range(text[run.start() - 1 : run.start()] == "+", len(groups)):
            for last in range(first, min(first + 5, len(groups))):
                if _is_card([each[0] for each in groups[first : last + 1]]):
                    yield Found(groups[first].start(), groups[last].end(), "card")


def _is_card(groups: list[str]) -> bool:
    digits, lengths = "".join(str(int(each)) for each in "".join(groups)[:20]), list(map(len, groups))
    if len(digits) not in _CARD_LENGTHS or min(lengths[:-1], default=4) < 4:
        return False
    if all(len(each) == 4 and each.startswith(("19", "20")) for each in groups):
        return False
    is_usual = lengths in _CARD_GROUPS or (lengths == [16] and digits[0] in "23456")
    return is_usual or (digits[0] != "0" and luhn.is_valid(digits))


def _international_phones(text: str) -> Iterator[Found]:
    for plus in regex.finditer(r"\+[ (]?\d[\d\s\-./()]{6,24}", text) if "+" in text else ():
        for match in phonenumbers.PhoneNumberMatcher(plus[0], None, phonenumbers.Leniency.VALID):
            yield Found(plus.start() + match.start, plus.start() + match.end, "phone")


def _by_shape(text: str) -> Iterator[Found]:
    for match in shapes.candidates(text):
        start = match.start() + (match[0].startswith("(") and match[0].count("(") > match[0].count(")"))
        yield from (Found(start, match.end(), kind) for kind in _kinds_of(match))
        if match.lastgroup in ("url", "profile"):
            for piece in _URL_PIECE.finditer(text, *match.span()):
                inside = shapes.candidates(_LINK_SIGNS.sub(" ", unquote(piece[0])))
                yield from (Found(*piece.span(), kind) for each in inside for kind in _kinds_of(each))
        elif match.lastgroup == "code":
            numbers = (each for each in _DIGITS.finditer(text, *match.span()) if len(each[0]) in _GLUED_PHONE_LENGTHS)
            yield from (Found(*each.span(), "phone") for each in numbers)


def _kinds_of(match: regex.Match[str]) -> list[str]:
    shape, typed = match.lastgroup, match[0]
    if shape in ("url", "profile"):
        return ["url"]
    if shape == "email" or (shape == "handle" and "@" in typed[1:]):
        return ["email"]
    if shape == "ip" and shapes.is_ip_address(typed):
        return ["ip"]
    if (shape == "iban" and shapes.is_private(match)) or (shape == "code" and _IBAN_SHAPE.fullmatch(typed)):
        return ["iban"]
    return _kinds_of_number(match) if shape in ("number", "ordinary", "ip") else []


def _kinds_of_number(match: regex.Match[str]) -> list[str]:
    """Any long number that is no card counts as a phone number. One of each may run together."""
    typed, groups = match[0], _DIGITS.findall(match[0])
    digit_count = sum(map(len, groups))
    if not shapes.is_private(match):
        is_grouped = match.lastgroup == "number" and digit_count in _PHONE_LENGTHS and len(groups) > 1
        return ["phone"] if is_grouped and _is_national_phone(" ".join(typed.lstrip("(").split())) else []
    if digit_count <= _PHONE_LENGTHS[-1]:
        return ["phone"]
    cards = [typed] if len(groups) == 1 else [typed[each.start : each.end] for each in _cards(typed)]
    rest = digit_count - max((sum(map(str.isdigit, each)) for each in cards), default=0)
    return ["card"] * bool(cards) + ["phone"] * (rest >= _PHONE_LENGTHS[0])


@lru_cache(1 << 12)
def _is_national_phone(number: str) -> bool:
    """Whether it is valid in one of the regions, and grouped as it is there."""
    groups = _DIGITS.findall(number)
    is_range = len(groups) == 2 and "-" in number and 0 < int(groups[1]) - int(groups[0]) <= int(groups[0])
    if is_range or (len(groups) == 2 and "." in number) or all(each.endswith("0") for each in groups):
        return False
    if list(map(len, groups)) in _LOCAL_GROUPS:
        return not any(len(each) == 4 and each.startswith(("18", "19", "20")) for each in groups)  # years
    for region in _REGIONS:
        for match in phonenumbers.PhoneNumberMatcher(number, region, phonenumbers.Leniency.VALID):
            usual = phonenumbers.format_number(match.number, phonenumbers.PhoneNumberFormat.NATIONAL)
            if _DIGITS.findall(usual) == groups:
                return True
    return False
