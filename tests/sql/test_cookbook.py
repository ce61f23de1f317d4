"""Each query of the cookbook, as printed there, on a store worked out by hand."""

import re
from datetime import UTC, datetime
from math import log
from pathlib import Path

import pytest
from pytest import approx

from saliency_ops import connect
from support.stores import cue, curve, document, write_run

COOKBOOK = (Path(__file__).parents[2] / "docs" / "guides" / "cookbook.md").read_text("utf-8")
QUERIES = dict(re.findall(r"^## (.+?)\n.*?```sql\n(.+?)```", COOKBOOK, re.MULTILINE | re.DOTALL))
OLD, NEW = datetime(2025, 1, 1, tzinfo=UTC), datetime(2026, 1, 1, tzinfo=UTC)
FILM, BOOK = {"topic": "film"}, {"topic": "book"}
DOCUMENTS = [
    document("awful film", "a", [4, 1], "a", FILM),
    document("she was awful", "a", [-1, 1, 2], "a", FILM),
    document("awful news", "a", [1, 3], "b", BOOK) | {"doc_id": "r007", "probability": 0.6},
    document("awful her news", "a", [0, 6, 2], "b", BOOK) | {"probability": 0.9},
    document("good film", "b", [2, 1], "b", BOOK),
    document("bad", "b", [1], None, FILM) | {"status": "skipped", "reason": "the text is too long (line 6)"},
]
HIDING = {(0, "gates"): "abb", (1, "gates"): "aab", (0, "random"): "aab", (1, "random"): "aaa"}
GAMES = [
    step | {"hidden_count": count}
    for (row, explainer), predictions in HIDING.items()
    for count, step in enumerate(curve(row, explainer, "hiding", predictions))
]
CUES = [*cue(1, "awful", "xxxx"), *cue(2, "news", "xxx.", labels="abbb"), *cue(3, "film", "....", labels="bb")]
# Areas of 1/4 and 3/4 against 3/4 and 1 differ by -3/8 ± 1/8 × 12.706, which is Student's t for one degree of freedom.
EXPECTED = {
    "What does each class rest on?": [("a", "awful", 4, approx(7 * log(10)))],
    "Where does this word matter most?": [
        ("d0", "a", 4, "awful film"),
        ("d1", "a", 2, "she was awful"),
        ("r007", "a", 1, "awful news"),
        ("d3", "a", 0, "awful her news"),
    ],
    "Why did this document get its class?": [("a", "news", 3), ("a", "awful", 1)],
    "Which mistakes is the model surest of?": [
        ("d3", "b", "a", 0.9, "her", "awful her news"),
        ("r007", "b", "a", 0.6, "news", "awful news"),
    ],
    "Which words are behind wrong predictions?": [("a", "news", 2, 0, 2.5, 0)],
    "Where is it least accurate?": [("book", 3, approx(1 / 3)), ("film", 2, 1)],
    "Does it read a word differently from one slice to the next?": [("a", "awful", "book", 0.5, "film", 3)],
    "How much rests on words that should not matter?": [("a", 2, 0.5, 0.75)],
    "Which predictions hang on the fewest tokens?": [("d0", 1, "awful film"), ("d1", 2, "she was awful")],
    "Which words overrule a text, though the labels give no reason?": [("a", "news", 4, 0.75, 0)],
    "Does the explainer beat a random order?": [
        ("gates", "hiding_auc", -0.375, *(approx(-0.375 + side * 12.706 / 8, abs=0.01) for side in (-1, 1)), False)
    ],
    "Has a word become commoner, or does it weigh more?": [
        (None, OLD, "old", "a", 1, 99),
        (None, NEW, "run", "a", approx(4 / 6), 7 / 4),
    ],
    "What was not explained, and why?": [("skipped", "the text is too long", 1, "d5")],
}


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    store = write_run(tmp_path_factory.mktemp("store"), DOCUMENTS, GAMES, cues=CUES)
    return connect(write_run(store, [document("awful", "a", [99], "b", FILM)] * 3, run_id="old", created_at=OLD))


@pytest.mark.parametrize("question", sorted(QUERIES | EXPECTED))
def test_a_question_gets_its_answer(views, question):
    assert views.execute(QUERIES[question]).fetchall() == EXPECTED[question]
