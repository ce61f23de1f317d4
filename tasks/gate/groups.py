"""The classes and slices in which the candidate is clearly worse, or clearly better."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from saliency_ops import sql
from saliency_ops.tasks.compare.gains import Gains
from saliency_ops.tasks.sharing.masking import private_words
from saliency_ops.tasks.store import Views

ALPHA = 0.01  # the chance of a false refusal by any one family of tests, however many it has
LEAST_CHANGE = 0.05
LEAST_ROWS = 10  # fewer can hardly show anything, and would only make the test stricter for the others


@dataclass(frozen=True)
class Group:
    family: str  # class, column, length or cue
    name: str
    shown_name: str
    size: int
    current: float
    candidate: float
    p_value: float  # of the change that it shows, corrected for the number of tests
    is_worse: bool
    is_better: bool


def class_groups(views: Views, tolerance: float) -> list[Group]:
    """By F1, since two equally good models often trade one class's recall for another's."""
    rows = sql.rows(views, "gate/classes", least=LEAST_ROWS)
    groups = []
    for row in rows:
        change, hits, errors = (
            row["candidate"] - row["current"],
            ("gained_hits", "lost_hits"),
            ("lost_errors", "gained_errors"),
        )
        counts = [row[key] for keys in (hits, errors) for key in (keys if change < 0 else reversed(keys))]
        p_value = p_of_lower_f1(row["pooled"], *counts) * len(rows)
        groups.append(_group(row | {"family": "class"}, row["name"], change, p_value, tolerance))
    return _gravest_first(groups)


def p_of_lower_f1(f1: float, gained_hits: int, lost_hits: int, lost_errors: int, gained_errors: int) -> float:
    """The exact chance of so large a loss, if in each row the models could as well have had each other's answers.

    Around `f1`, a hit raises F1 in proportion to 2 - f1, and a false prediction lowers it in proportion to f1.
    """
    from scipy.stats import binom

    if not f1:
        return 1.0
    hits = np.arange(gained_hits + lost_hits + 1)
    most_lost_errors = np.floor(lost_errors + (gained_hits - hits) * (2 - f1) / f1 + 1e-9)
    return float(binom.pmf(hits, hits[-1], 0.5) @ binom.cdf(most_lost_errors, lost_errors + gained_errors, 0.5))


def slice_groups(views: Views, tolerance: float, is_regression: bool) -> list[Group]:
    """The many cues are a family of their own, so that they do not blunt the tests of the user's columns."""
    rows = sql.rows(views, "gate/slices", least=LEAST_ROWS)
    test_counts = Counter(row["family"] == "cue" for row in rows)
    private = private_words(views, {row["name"] for row in rows if row["family"] == "cue"})
    groups = []
    for row in rows:
        gains, is_cue = (
            Gains(row["size"], row["gain_sum"], row["square_sum"], not is_regression),
            row["family"] == "cue",
        )
        p_value = min(gains.p_of_loss(), gains.reversed().p_of_loss()) * test_counts[is_cue]
        shown = private[row["name"]] if is_cue and row["name"] in private else row["name"]
        groups.append(_group(row, shown, gains.mean, p_value, tolerance))
    return _gravest_first(groups)


def _group(row: sql.Row, shown_name: str, change: float, p_value: float, tolerance: float) -> Group:
    is_clear = p_value <= ALPHA and round(abs(change), 9) >= max(LEAST_CHANGE, tolerance)
    facts = {key: row[key] for key in ("family", "name", "size", "current", "candidate")}
    is_worse, is_better = is_clear and change < 0, is_clear and change > 0
    return Group(**facts, shown_name=shown_name, p_value=min(p_value, 1), is_worse=is_worse, is_better=is_better)


def _gravest_first(groups: list[Group]) -> list[Group]:
    return sorted(groups, key=lambda each: (not each.is_worse, each.p_value))
