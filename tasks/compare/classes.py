"""Each class's drift score, and the words that changed by more than chance."""

from collections import defaultdict
from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.tasks.compare.criteria import Criteria
from saliency_ops.tasks.compare.pairs import Pairs
from saliency_ops.tasks.compare.results import Cause, ClassDrift, WordChange
from saliency_ops.tasks.compare.sides import Sides
from saliency_ops.tasks.compare.tallies import scratch_table
from saliency_ops.tasks.compare.words import WordSums

FAMILY_COUNT = 2  # of tests: the words and the predicted rates get half of alpha each
# Each student has its own slight leanings, which enough documents would show as drift. In a word's share of a
# document's explanation, two students of one model differed by up to 0.04.
_STUDENTS_DIFFER_BY = 0.1
_TOKENS_AT_ONCE = 100_000  # of each side. A query holds several hundred bytes for each
_Key = tuple[str, str]  # explainer and target


def compare_classes(
    views: DuckDBPyConnection, sides: Sides, shares: str, explainers: list[str], pairs: Pairs, criteria: Criteria
) -> list[ClassDrift]:
    least: dict[_Key, float] = defaultdict(lambda: 1.0)
    changes: dict[_Key, list[WordChange]] = defaultdict(list)
    given = {"run_ids": sides.run_ids, "baseline_ids": sides.baseline_ids, "class_names": sides.class_names_json}
    with scratch_table(views, "sums", shares=shares, explainers=explainers, **given):
        classes = sql.rows(views, "compare/drift", is_same_corpus=pairs.is_same_corpus, min_docs=criteria.min_docs)
        # Words that are too small a change to test still count, or the choice of words would bias the correction.
        test_count = sum(row.pop("word_count") for row in classes) * 2
        for word, alone in _tested(views, sides, pairs, criteria):
            if sides.has_several_students(word.explainer) and word.reliance_change < _STUDENTS_DIFFER_BY:
                alone.pop("reliance", None)
            p_values = {cause: min(1.0, p_value * test_count * FAMILY_COUNT) for cause, p_value in alone.items()}
            key, p_value = (word.explainer, word.target), min(p_values.values(), default=1.0)
            least[key] = min(least[key], p_value)
            if causes := [cause for cause, each in p_values.items() if each <= criteria.alpha]:
                changes[key].append(word.described(causes, p_value, pairs.is_same_corpus))
    drifts = []
    for row in classes:
        key = row["explainer"], row["target"]
        words = sorted(changes[key], key=lambda word: (-abs(word.change), word.word))
        rose = [word for word in words if _has_risen(word)][: criteria.top]
        fell = [word for word in words if not _has_risen(word)][: criteria.top]
        drifts.append(
            ClassDrift(**row, p_value=least[key], has_drifted=bool(words), word_count=len(words), rose=rose, fell=fell)
        )
    return drifts


def _tested(
    views: DuckDBPyConnection, sides: Sides, pairs: Pairs, criteria: Criteria
) -> Iterator[tuple[WordSums, dict[Cause, float]]]:
    limits = {"min_docs": criteria.min_docs, "min_effect": criteria.min_effect}
    words = (WordSums(**row) for row in sql.fetched(views.execute(sql.read("compare/candidates"), limits)))
    if not pairs.pairs_words:
        yield from ((word, word.test(criteria.min_effect)) for word in words)
        return
    by_explainer = defaultdict(list)
    for word in words:
        by_explainer[word.explainer].append(word)
    groups = sql.rows(views, "compare/pair_groups", token_count=_TOKENS_AT_ONCE) if by_explainer else []
    for explainer, own in by_explainer.items():
        products = _products(views, sides, groups, explainer, sorted({word.word for word in own}))
        for word in own:
            yield word, word.test_pairs(criteria.min_effect, *products[word.target, word.word])


def _products(
    views: DuckDBPyConnection, sides: Sides, groups: list[sql.Row], explainer: str, words: list[str]
) -> defaultdict[tuple[str, str], tuple[float, int]]:
    """By class and word, the sum of the products of its two shares, and the number of pairs that have both."""
    products = defaultdict[tuple[str, str], tuple[float, int]](lambda: (0.0, 0))
    given = {"run_ids": sides.run_ids, "class_names": sides.class_names_json, "explainer": explainer, "words": words}
    for group in groups:
        for row in sql.rows(views, "compare/products", **given, **group):
            total, count = products[key := (row["target"], row["word"])]
            products[key] = total + row["product_sum"], count + row["both_count"]
    return products


def _has_risen(word: WordChange) -> bool:
    """A word that only became more frequent rose, even if it scores below zero."""
    return word.change > 0 if "reliance" in word.causes else word.frequency > word.baseline_frequency
