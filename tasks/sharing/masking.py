"""What may travel: the one rule of reports, summaries, comparisons, Prefect artifacts, events and notifications.

Contact details and account numbers never appear in them, and ordinary words always do. `masked` applies the rule to
a text. The product also splits `jane.doe@example.com` into words, which no longer look like an address, so
`private_words` and `shown_cues` judge a word or a phrase by the texts that it came from.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import pyarrow as pa
import regex
from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.problems.words import normalise, split_words, word_spans
from saliency_ops.redaction.shapes import detail_spans
from saliency_ops.tasks.settings import MIN_DOC_COUNT

MASK = "•••"
Span = tuple[int, int]

# A quick test in DuckDB, which every text with a contact detail passes. Only those texts are searched in Python.
_SUSPECT = (
    r"(?i)[@＠]|%[0-9a-f]{2}|[\[(]at[\])]|\sdot\s|\.(com|me)/|(:[0-9a-f]{0,4}){3}|::|\d(\.\d+){3}|-[0-9a-f]{12}"
    r"|\sat\s\S+\.\pL|\p{Nd}([^\p{Nd}]{0,6}\p{Nd}){5}|\p{Nd}([\pL_]*\p{Nd}){6}"
)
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
    text = plain if plain != text and any(detail_spans(plain)) else text
    return _with_masks(text, detail_spans(text))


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
    hidden = {cue: [*detail_spans(cue), *_private_parts(cue, private)] for cue in cues}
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
    words, details = list(word_spans(phrase)), list(detail_spans(text))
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
    spans = [list(detail_spans(text or "")) for text in (document["text"], document["text_pair"])]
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
