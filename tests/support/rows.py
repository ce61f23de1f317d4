"""A store's rows, to hold against those of an undisturbed run."""

from pytest import approx

from saliency_ops import connect

# Each ends in a number. Explainers are not named, so that a test's own can stand in for the one that it wraps.
_QUERIES = [
    "select doc_id, text, status, predicted, coalesce(probability, 0) from documents",
    "select doc_id, target, position, token, score from token_scores",
    "select target, word, doc_count, score_sum from class_words",
    "select target, token, doc_count, score_sum from class_tokens",
    "select doc_id, method = 'random', draw, game, fraction, probability from game_steps",
]


def assert_same_rows(store, clean):
    for query in _QUERIES:
        ours, theirs = (connect(str(each)).execute(f"{query} order by all").fetchall() for each in (store, clean))
        assert theirs or "game_steps" in query
        assert [row[:-1] for row in ours] == [row[:-1] for row in theirs], query
        assert [row[-1] for row in ours] == approx([row[-1] for row in theirs], abs=2e-4), query


def modified(folder, pattern="**/*.parquet"):
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}
