"""What an audit found, in a screenful. templates/summary.txt has its words."""

import math
import shlex
from collections.abc import Iterator
from typing import TextIO

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.sql import Row
from saliency_ops.tasks.idf.choice import NO_IDF
from saliency_ops.tasks.settings import DEFAULT_STORE, MIN_DOC_COUNT
from saliency_ops.tasks.sharing.masking import mask_views, masked
from saliency_ops.tasks.sharing.text_templates import render_text
from saliency_ops.tasks.store import Store, open_run

LOWER_IS_BETTER = ("hiding_auc", "positive_auc", "log_odds", "kendall_tau", "sufficiency")
VERDICTS = {2: "better in both games", 1: "better in one game", 0: "not clearly better"}
_WORD_COUNT, _SHORTCUT_COUNT = 10, 3  # of each class
_FAR_BELOW_CHANCE = 0.6  # of the accuracy of a guess
_ENOUGH_LABELS = 10
_LEAST_GAIN = 0.1  # in accuracy, before labels are called swapped
_MOST_FLAGS = 10


def write_summary(store: str, run_id: str, out: TextIO) -> None:
    with open_run(Store.at(store), run_id) as views:
        ((stored,),) = views.execute("select settings ->> 'min_doc_count' from runs").fetchall()
        min_doc_count = int(stored or MIN_DOC_COUNT)
        hides_words = mask_views(views, run_id, min_doc_count)
        # Planning the queries of games and metrics takes a fifth of a second, even if there are none.
        is_measured = views.execute("""from _listed where "table" in ('games', 'metric_results')""").fetchall()
        games = sql.rows(views, "summary/games", run_id=run_id) if is_measured else []
        words = sql.rows(views, "summary/top_words", run_id=run_id, word_count=_WORD_COUNT, min_doc_count=min_doc_count)
        metrics = sql.rows(views, "summary/metrics", run_id=run_id) if is_measured else []
        (run,) = sql.rows(views, "summary/coverage", run_id=run_id)
        ranked = [row["explainer"] for row in games + words + metrics if row["method"] != "random"]  # best first
        text = render_text(
            "summary",
            run=run,
            is_text=run["idf_source"] != NO_IDF,
            problems=sql.rows(views, "summary/problems", run_id=run_id),
            doubts=list(label_doubts(views, run)),
            explainers=list(dict.fromkeys(ranked)),
            words=words,
            listed=_listed,
            min_doc_count=min_doc_count,
            hides_words=hides_words,
            shortcuts=sql.rows(views, "summary/shortcuts", run_id=run_id, word_count=_SHORTCUT_COUNT),
            games=games,
            verdicts=VERDICTS,
            store=None if store == DEFAULT_STORE else shlex.quote(store),
            **_metric_table(metrics),
        )
    out.write(text)


def label_doubts(views: DuckDBPyConnection, run: Row) -> Iterator[str]:
    """Warn if the labels fit the predictions far better under other names, or if accuracy is far below chance."""
    if run["head"] not in ("single-label", "one-logit") or run["label_count"] < _ENOUGH_LABELS:
        return
    if not (confusions := sql.rows(views, "summary/confusions", run_id=run["run_id"])):
        return
    other = sum(row["usual_count"] for row in confusions) / run["label_count"]
    is_one_to_one = len({row["usual"] for row in confusions}) == len({row["read_as"] for row in confusions}) > 1
    changed = [row for row in confusions if row["usual"] != row["read_as"]]
    luck = 2 * math.sqrt(sum(row["label_count"] for row in changed)) / run["label_count"]  # two standard errors
    chance = 1 / run["class_count"]
    bad_luck = 2 * math.sqrt(chance * (1 - chance) / run["label_count"])
    if is_one_to_one and other > run["accuracy"] + max(_LEAST_GAIN, luck):
        flags = [
            shlex.quote(f"--label-map={masked(row['label'])}={masked(row['usual'])}") for row in changed[:_MOST_FLAGS]
        ]
        more = " …" if len(changed) > _MOST_FLAGS else ""
        yield f"The labels look swapped: accuracy would be {other:.3f} with {' '.join(flags)}{more}"
    elif run["accuracy"] < min(_FAR_BELOW_CHANCE * chance, chance - bad_luck):
        yield "That is far below chance. If the labels mean other classes, say which with --label-map."


def _listed(words: list[str]) -> str:
    return ", ".join(word if any(map(str.isalnum, word)) else f"“{word}”" for word in words)


def _metric_table(metrics: list[Row]) -> dict[str, object]:
    """A row for each explainer, and a column for each metric."""
    cells = {(row["explainer"], row["metric"]): f"{row['value']:z6.3f} ({row['doc_count']:,})" for row in metrics}
    explainers, names = dict.fromkeys(explainer for explainer, _ in cells), sorted({name for _, name in cells})
    heads = [f"{name} {'↓' if name.startswith(LOWER_IS_BETTER) else '↑'}" for name in names]
    rows = [[each, *(cells.get((each, name), "") for name in names)] for each in explainers]
    return {"metric_heads": ["explainer", *heads], "metric_rows": rows}
