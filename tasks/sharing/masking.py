"""What may travel: the one rule of reports, summaries, comparisons, Prefect artifacts, events and notifications.

Contact details and account numbers never appear in them, and ordinary words always do. `masked` applies the rule to
a text. The product also splits `jane.doe@example.com` into words, which no longer look like an address, so
`private_words` and `shown_cues` judge a word or a phrase by the texts that it came from.
"""

import ipaddress
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import regex
from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.problems.words import normalise, split_words, word_spans
from saliency_ops.tasks.settings import MIN_DOC_COUNT

MASK = "•••"
Span = tuple[int, int]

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
_PROFILES = r"(?:linkedin\.com/in|(?:facebook|instagram|twitter|x|tiktok)\.com|(?:t|wa|paypal)\.me)/"
_CANDIDATE = regex.compile(
    rf"""(?<!{_W})(?=\S)(?:
        (?P<prose> (?: \pL[\pL']{{0,40}}+ [,.!?]?\s++ (?=\pL)(?!at\h{_W}++\hdot\h) )++ )  # passed over, for speed
      | (?P<profile> (?:https?://)?(?:www\.)?{_PROFILES}[!-~--[<>"]]*[a-z\d_/] )
      | (?P<url> (?:https?://|ftp://|www\.)[!-~--[<>"]]{{0,2000}}[a-z\d/=] )
      | (?P<email>
            {_W}[{_W}.+'\-]{{0,63}}+{_AT}[{_W}\-]{{1,63}}+
            (?: (?:{_DOT}[{_W}\-]{{1,63}}){{0,8}}{_DOT}[{_W}&&\pL]{{2,24}} | \.?(?=…|\.\.\.) )  # whole, or cut short
          | {_W}{{1,64}}+(?:\h\.\h{_W}++|[.\-]{_W}++){{0,3}}+\h(?:@|at(?=\h{_W}+\hdot\h))\h[{_W}\-]++  # spaced
            (?:\h?\.\h?|\hdot\h)(?:com|org|net|edu|gov|co\h?\.\h?uk){_END}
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
            (?: (?: \)?(?:{_DASH}|[./])\(? | \)\h?\(? | \h?\( | \h{_DASH}\h | \h(?!{_ORDINARY}) )\d++ )*
            (?:\h?(?:x|ext\.?)\h?\d{{1,5}})?
        )
    )""",
    regex.VERSION1 | regex.VERBOSE | regex.IGNORECASE,
)
# Ends just before a number that the text itself calls a phone or account number.
_ANNOUNCED = regex.compile(
    r"(?r)\b(?:tel|phone|mobile|cell|fax|call|whatsapp|account|acct|a/c|card|sort code|ssn|passport|id|customer|member)"
    r"(?:\W{1,3}(?:me|us|at|on|no|nr|number|is)){0,3}\W{0,3}",
    regex.IGNORECASE,
)
# A quick test in DuckDB, which every text with a contact detail passes. Only those texts are searched in Python.
_SUSPECT = (
    r"(?i)[@＠]|%[0-9a-f]{2}|[\[(]at[\])]|\sdot\s|\.(com|me)/|(:[0-9a-f]{0,4}){3}|::|\d(\.\d+){3}|-[0-9a-f]{12}"
    r"|\p{Nd}([^\p{Nd}]{0,6}\p{Nd}){5}|\p{Nd}([\pL_]*\p{Nd}){6}"
)
_FEWEST_DIGITS = 6  # of a number that is announced; a local phone number has one more, and a bank account two
_ROWS_AT_ONCE = 2_000
_TEXTS_OF_A_PHRASE = 100  # enough to show whether it is part of a detail, however large the corpus is
_PAIR = " + "
_ESCAPE = regex.compile(r"\\+(?=[.+\-()@ ])")
_PLACES = pa.schema(
    {"run_id": pa.string(), "row_index": pa.int64(), "word": pa.string(), "is_also_outside": pa.bool_()}
    | dict.fromkeys(("segment", "char_start", "char_end"), pa.int32())
)


def masked(text: str) -> str:
    """The text with a mask in place of each contact detail and account number."""
    plain = _ESCAPE.sub("", text)  # as in a user's pattern, /jane\.doe@example\.com/
    text = plain if plain != text and any(_spans(plain)) else text
    return _with_masks(text, _spans(text))


def private_words(views: DuckDBPyConnection, words: Collection[str], run_ids: Collection[str] = ()) -> dict[str, str]:
    """Those of the words that are pieces of contact details in these runs, or by default in all that the views show.

    A phrase, or a pair written `a + b`, is private if any part of it is. Each comes with the form that may be shown.
    """
    asked = sorted({part for word in words for part in (*word.split(_PAIR), *split_words(word))})
    run_ids = run_ids or [run_id for (run_id,) in views.execute("select run_id from runs").fetchall()]
    if not asked or not find_pieces(views, run_ids, asked, MIN_DOC_COUNT):
        return {word: masked(word) for word in words if masked(word) != word}
    return {word: shown for word, shown in shown_cues(views, words, run_ids).items() if shown != word}


def shown_cues(views: DuckDBPyConnection, cues: Collection[str], run_ids: Collection[str]) -> dict[str, str]:
    """Each word, pair or phrase as it may be shown. `find_pieces` must have found something first.

    A phrase may hold a whole contact detail, a private word, or the end of a detail that is made of ordinary words,
    such as `john.smith@`. Only the texts that hold the phrase can tell the last from prose.
    """
    private = {word for (word,) in views.execute("from _private_words").fetchall()}
    hidden = {cue: [*_spans(cue), *_private_parts(cue, private)] for cue in cues}
    if phrases := [cue for cue in cues if len(split_words(cue)) > 1]:
        asked = {"run_ids": list(run_ids), "phrases": phrases, "text_count": _TEXTS_OF_A_PHRASE}
        for row in sql.rows(views, "masking/phrase_texts", **asked):
            hidden[row["phrase"]] += _inside_details(row["phrase"], row["text"])
    return {cue: _with_masks(cue, _joined(cue, spans)) for cue, spans in hidden.items()}


def _private_parts(cue: str, private: set[str]) -> Iterator[Span]:
    words = word_spans(cue.replace(_PAIR, " " * len(_PAIR)))  # the plus of a pair is no word of a text
    yield from ((start, end) for start, end in words if normalise(cue[start:end]) in private)
    for part in private.intersection(cue.split(_PAIR)):  # a token may have joined what is several words here
        yield cue.index(part), cue.index(part) + len(part)


def _inside_details(phrase: str, text: str) -> Iterator[Span]:
    """The words of the phrase that are part of a contact detail where this text has the phrase."""
    words, details = list(word_spans(phrase)), list(_spans(text))
    pattern = r"\s*".join(f"({regex.escape(phrase[start:end])})" for start, end in words)
    for match in regex.finditer(pattern, text, regex.IGNORECASE):
        for group, word in enumerate(words, 1):
            if any(start < match.end(group) and match.start(group) < end for start, end in details):
                yield word


def _joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """In order, and as one where they overlap or only white space lies between them."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _with_masks(text: str, spans: Iterable[Span]) -> str:
    kept, done = [], 0
    for start, end in spans:
        kept.append(text[done:start])
        done = end
    return MASK.join([*kept, text[done:]])


def _spans(text: str) -> Iterator[Span]:
    return (match.span() for match in _CANDIDATE.finditer(text) if _is_private(match))


def _is_private(match: regex.Match[str]) -> bool:
    found = match[0]
    match match.lastgroup:
        case "prose":
            return False
        case "ordinary":
            return found.isdigit() and _is_announced(match)
        case "url":
            parts = regex.sub(r"[/?&=#]", " , ", unquote(found.replace("://", " ")).replace("www.", "www "))
            return any(_spans(parts))
        case "ip":
            return _is_ip_address(found) or _is_private_number(found, is_announced=False)
        case "iban":
            return sum(map(str.isdigit, found)) > _FEWEST_DIGITS + 2
        case "number":
            return len(found) >= _FEWEST_DIGITS and _is_private_number(found, _is_announced(match))
    return True


def _is_announced(match: regex.Match[str]) -> bool:
    return bool(_ANNOUNCED.match(match.string, max(0, match.start() - 50), match.start()))


def _is_ip_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _is_private_number(number: str, is_announced: bool) -> bool:
    """Whether groups of digits are a phone, card or account number, and not a quantity, a range or a list."""
    groups = regex.findall(r"\d+", number)
    digits = "".join(groups)
    if len(digits) < _FEWEST_DIGITS or all(regex.fullmatch(_YEAR, group) for group in groups):
        return False
    if is_announced:
        return True
    is_round = len(digits.rstrip("0")) <= 3
    is_quantity = regex.fullmatch(r"\(?\+?(\d{1,3}\.\d+|\d+\.\d{1,6}|\d\d?([\h.]\d{3}){1,2}|[\d\h.]{5,7}.000)", number)
    if is_round or (is_quantity and not regex.fullmatch(r"\+\d+\.\d{9,}", number)):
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


def find_pieces(views: DuckDBPyConnection, run_ids: Collection[str], words: list[str], min_doc_count: int) -> bool:
    """Make the tables _private_places and _private_words, unless no text has a contact detail.

    With `words`, only the documents that hold one of them are searched.
    """
    asked = {"run_ids": list(run_ids), "words": words, "suspect": _SUSPECT}
    batches = [
        pa.RecordBatch.from_pylist([place for row in batch.to_pylist() for place in _places(row)], _PLACES)
        for batch in views.sql(sql.read("masking/suspects"), params=asked).to_arrow_reader(_ROWS_AT_ONCE)
    ]
    if not any(map(len, batches)):
        return False
    views.from_arrow(pa.Table.from_batches(batches)).query(
        "_found_places", "create or replace temp table _private_places as from _found_places"
    )
    views.execute(sql.read("masking/private_words"), {"run_ids": list(run_ids), "min_doc_count": min_doc_count})
    return True


def _places(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The document's words that overlap a contact detail."""
    spans = [list(_spans(text or "")) for text in (document["text"], document["text_pair"])]
    if not any(spans):
        return []
    inside, outside = [], set()
    for place in document["places"]:
        own = spans[place["segment"]]
        following = bisect_right(own, place["char_start"], key=lambda span: span[1])
        if following < len(own) and own[following][0] < place["char_end"]:
            inside.append(place)
        else:
            outside.add(place["word"])
    key = {"run_id": document["run_id"], "row_index": document["row_index"]}
    return [key | place | {"is_also_outside": place["word"] in outside} for place in inside]
