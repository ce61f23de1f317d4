"""Token classification's row among the kinds of model."""

import re

from duckdb import DuckDBPyConnection
from transformers import pipeline

from benchmarks.common.command import IS_NEWEST_RUN
from benchmarks.common.data import DATA, labelled_rows
from benchmarks.quality.kind_cases import Case
from benchmarks.quality.planting import Row

NER = "dslim/bert-base-NER"
_SENTENCE = re.compile(r"[a-z]{4}\. +([A-Z][\w' ,-]+ \w{4,}\.)(?: |$)")


def _news() -> list[Row]:
    """Short sentences with a name in them. An item's first would have its headline joined to it."""
    found = (_SENTENCE.search(row["text"]) for row in labelled_rows(DATA["ag-news-training"]))
    texts = dict.fromkeys(each[1] for each in found if each and re.search(" [A-Z][a-z]", each[1]))
    return [{"text": text} for text in texts if 6 <= len(text.split()) <= 16][:120]


def _difference(model: str, rows: list[Row], views: DuckDBPyConnection) -> float:
    found = pipeline("token-classification", model, aggregation_strategy="first")([row["text"] for row in rows])
    expected = {
        (row, each["entity_group"], each["start"], each["end"]): float(each["score"])
        for row, entities in enumerate(found)
        for each in entities
    }
    query = f"select row_index, class, char_start, char_end, probability from entities where {IS_NEWEST_RUN}"
    stored = {tuple(key): probability for *key, probability in views.sql(query).fetchall()}
    return max(abs(stored.get(key, 0) - expected.get(key, 0)) for key in stored | expected)


ENTITIES = Case(
    "entities", "Token classification", f"`{NER}`, on short sentences of AG News", lambda _: NER, _news, _difference
)
