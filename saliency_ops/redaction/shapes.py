"""What looks like a contact detail or an account number, valid or not. Reports mask all of it."""

import ipaddress
from collections.abc import Iterator
from urllib.parse import unquote

import regex

from saliency_ops.problems.cues import Span

# Scripts without spaces are left out of \w, or an address would take the whole sentence around it.
_W = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_END = rf"(?!{_W})"
_DASH = r"[\-‐‑‒–−－]"
_YEAR, _MONTH, _DAY = r"(?:1[5-9]|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_CURRENCY = r"(?:\p{Sc}|(?<!\pL)(?:usd|eur|gbp|chf|jpy|inr|rs|kr|dollars?|euros?|pounds?|yen|rupees?)(?!\pL))"
_AMOUNT = r"(?:\d{1,3}(?:[\h.,']\d{3}){1,4}|\d{1,10})(?:[.,]\d\d?)?"
# Numbers that can be as long as a phone number, and are none.
_ORDINARY = rf"""(?:
    (?: {_YEAR}[\-./]{_MONTH}[\-./]{_DAY} | {_DAY}[\-./]{_DAY}[\-./](?:{_YEAR}|\d\d) )    # dates
    (?: [T_]\d\d(?:[\-:]?\d\d){{0,2}} )? (?: {_DASH}{_DAY}[./]{_DAY}[./]\d{{2,4}} )?
  | (?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]) (?:[T_]\d{{2,6}}Z?)?            # 20260301
  | \d\d?:\d\d(?::\d\d(?:\.\d+)?)? (?:[+\-]\d\d:?\d\d)?                                   # times
  | {_CURRENCY}\h?{_AMOUNT}(?:{_DASH}{_AMOUNT})? | {_AMOUNT}(?:{_DASH}{_AMOUNT})?\h?(?:{_CURRENCY}|%)
  | \d\d?(?:\.\d)?(?:/(?:5|10|100)|\hstars?) | \d{{3,4}}x\d{{3,4}}                        # ratings, and sizes
  | v(?:ersion\h)?\d{{1,4}}(?:\.\d{{1,5}})+
  | (?=\d*[a-f])(?:[\da-f]{{40}}|(?-i:[\da-f]{{16}}))                                     # commits, and run ids
)(?![\-./]?\d)"""
_AT = r"(?:[@＠]|%40|\h?[\[(]at[\])]\h?)"
_DOT = r"(?:\.|\h?[\[(]dot[\])]\h?)"
_NAME = rf"{_W}(?:[{_W}.+'\-]|%(?!40)){{0,63}}+"
_LEADS_TO_AT = r"[^\s@＠%\[(]{0,260}+(?:[@＠%\[(]|\h(?:[@\[(]|(?:\.|at|dot)\h\S))"  # a quick test, for speed
_SPELLED_DOTS = rf"(?:{_W}{{1,64}}+(?:\hdot\h|\h?[\[(]dot[\])]\h?)){{0,3}}"
_HOST = rf"[{_W}\-]{{1,63}}+(?:\.[{_W}\-]{{1,63}}+){{0,3}}"
_COMMON = r"(?:com|org|net|edu|gov|co\h?\.\h?uk)"
_ENDING = rf"(?:(?:\h?\.\.?\h?|,(?:\h(?=com))?|\hdot\h){_COMMON}|\.[a-z]{{2}}){_END}"  # with a slip or without
# An address that is typed loosely must be told from `bought it at amazon.com`, by its provider or by its name.
_PROVIDER = r"(?:gmail|googlemail|hotmail|outlook|yahoo|ymail|icloud|aol|protonmail|gmx|yandex)"
_HAS_PARTS = r"(?=\pL{2,40}+(?:[._]|\hdot\h)\pL{2})"
_IS_NO_WORD = r"(?=\pL{1,40}+(?:(?:[._]|\hdot\h)\pL|[._]?\d))"
# Between the groups of a number: several spaces, or the end of a line.
_WIDE_GAP = rf"(?:\)|{_DASH})?(?:\h{{0,3}}\r?\n\h{{0,3}}|\h{{2,4}})(?=\d\d|\d\h\h\d)"
_PROFILES = r"(?:linkedin\.com/in|(?:facebook|instagram|twitter|x|tiktok)\.com|(?:t|wa|paypal)\.me)/"
_CANDIDATE = regex.compile(
    rf"""(?<!{_W})(?=\S)(?:
        (?P<prose> (?: \pL[\pL']{{0,40}}+ [,.!?]?\s++ (?=\pL)(?!(?:at\h{_W}++\h)?dot\h) )++ )  # skipped, for speed
      | (?P<profile> (?:https?://)?(?:www\.)?{_PROFILES}[!-~--[<>"]]*[a-z\d_/] )
      | (?P<url> (?:https?://|ftp://|www\.)[!-~--[<>"]]{{0,2000}}[a-z\d/=] )
      | (?={_LEADS_TO_AT})(?P<email>
            {_SPELLED_DOTS}{_NAME}{_AT}[{_W}\-]{{1,63}}+
            (?: (?:{_DOT}[{_W}\-]{{1,63}}){{0,8}}{_DOT}[{_W}&&\pL]{{2,24}} | \.?(?=…|\.\.\.) )  # whole, or cut short
          | {_W}{{1,64}}+(?:\h(?:\.|dot)\h{_W}++|[.\-]{_W}++){{0,3}}+\h(?:@|at(?=\h{_W}+\hdot\h))\h[{_W}\-]++  # spaced
            (?:\h?\.\h?|\hdot\h){_COMMON}{_END}
          | {_SPELLED_DOTS}{_NAME}                                                          # mistyped
            (?: (?:@\h?|\h@\h?(?={_PROVIDER})){_HOST}{_ENDING} | @(?:{_PROVIDER}|{_W}{{2,63}}com){_END} )
          | {_IS_NO_WORD}{_SPELLED_DOTS}{_NAME}\h(?:@\h?|at\h(?={_PROVIDER}\.\pL)){_HOST}{_ENDING}
          | {_HAS_PARTS}{_SPELLED_DOTS}{_NAME}\hat\h{_HOST}\.{_COMMON}{_END}
        )
      | (?P<handle> [@＠](?!\d{{1,4}}(?:[ap]m|h|k)?{_END}){_W}{{2,}}+(?:[.\-@]{_W}++)* )
      | (?P<uuid> [\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}} )
      | (?P<ip> (?:[\da-f]{{0,4}}:){{3,7}}[\da-f]{{1,4}}{_END} | [\da-f]{{4}}::[\da-f]{{1,4}}{_END}
          | (?<!\d\.)\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.?\d) )
      | (?P<iban> [a-z]{{2}}\d\d[\h\-][a-z\d]{{4}}(?:[\h\-](?=[a-z]{{0,3}}\d)[a-z\d]{{1,4}}{_END}){{2,7}} )
      | (?P<ordinary> {_ORDINARY} )
      | (?P<code> (?={_W}*?[{_W}--\d])(?=(?:[{_W}--\d]*+\d){{7}}){_W}++ )                  # letters, and 7 digits
      | (?P<number>
            (?:\(?[+＋]\h?)?\(?\d++
            (?: (?: \)?(?:{_DASH}|[./])\(? | \)\h?\(? | \h?\( | \h{_DASH}\h | (?:\h|{_WIDE_GAP})(?!{_ORDINARY}) )
                \d++ )*
            (?:\h?(?:x|ext\.?)\h?\d{{1,5}})?
        )
    )""",
    regex.VERSION1 | regex.VERBOSE | regex.IGNORECASE,
)
# Ends just before a number that the text itself calls a phone or account number.
_ANNOUNCED = regex.compile(
    r"(?r)\b(?:tel|phone|mobile|cell|fax|call|whatsapp|account|acct|a/c|card|sort code|ssn|passport|id|customer|member"
    r"|telephone|dial|(?:reach|text|ring|contact|message|sms)\W(?:me|us|him|her)|(?:my|our|his|her)\Wnumber)"
    r"(?:\W{1,3}(?:me|us|him|her|back|at|on|no|nr|number|is)){0,4}\W{0,3}",
    regex.IGNORECASE,
)
_QUANTITY = regex.compile(r"\(?\+?(\d{1,3}\.\d+|\d+\.\d{1,6}|\d\d?([ .]\d{3}){1,2}|\d{1,4}[ .]\d{3}[ .]000)")
_FEWEST_DIGITS = 6  # of a number that is announced; a local phone number has one more, and a bank account two


def detail_spans(text: str) -> Iterator[Span]:
    return (match.span() for match in candidates(text) if is_private(match))


def candidates(text: str) -> Iterator[regex.Match[str]]:
    """Whatever has the shape of a detail. A match's `lastgroup` names the shape."""
    return _CANDIDATE.finditer(text)


def is_private(match: regex.Match[str]) -> bool:
    found = match[0]
    match match.lastgroup:
        case "prose":
            return False
        case "ordinary":
            return found.isdigit() and _is_announced(match)
        case "url":
            parts = regex.sub(r"[/?&=#]", " , ", unquote(found.replace("://", " ")).replace("www.", "www "))
            return any(detail_spans(parts))
        case "ip":
            return is_ip_address(found) or _is_private_number(found, is_announced=False)
        case "iban":
            return sum(map(str.isdigit, found)) > _FEWEST_DIGITS + 2
        case "number":
            found = found if ")" in found else found.removeprefix("(")
            return len(found) >= _FEWEST_DIGITS and _is_private_number(found, _is_announced(match))
    return True


def _is_announced(match: regex.Match[str]) -> bool:
    return bool(_ANNOUNCED.match(match.string, max(0, match.start() - 50), match.start()))


def is_ip_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _is_private_number(number: str, is_announced: bool) -> bool:
    """Whether groups of digits are a phone, card or account number, and not a quantity, a range or a list."""
    groups, number = regex.findall(r"\d+", number), " ".join(number.split())
    digits = "".join(groups)
    if len(digits) < _FEWEST_DIGITS or all(regex.fullmatch(_YEAR, group) for group in groups):
        return False
    if is_announced:
        return True
    is_round = len(digits.rstrip("0")) <= 3
    if is_round or (_QUANTITY.fullmatch(number) and not regex.fullmatch(r"\+\d+\.\d{9,}", number)):
        return False
    if "+" in number or "＋" in number:
        return len(digits) >= 7
    if len(groups) == 1:
        return len(digits) >= 8
    if regex.match(r"\(?0\d|\(\d{2,4}\)\h?\d{3}", number):  # an area code
        return len(digits) >= 8
    if all(len(group) <= 2 or group.endswith("0") or regex.fullmatch(_YEAR, group) for group in groups):
        return len(digits) >= 10 and len(groups) <= 4 and min(map(len, groups)) >= 3  # else ranges, or a list
    return len(digits) >= 9 or bool(regex.fullmatch(rf"\d{{3,4}}(?:{_DASH}|\h(?!{_YEAR}))\d{{4}}", number))
