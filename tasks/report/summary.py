"""What an audit found, on one screen. tasks/sharing/templates/summary.txt has its words."""

import json
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TextIO

from duckdb import DuckDBPyConnection
from rich.cells import cell_len

from saliency_ops import sql
from saliency_ops.basics.heads import ONE_CLASS_A_ROW
from saliency_ops.basics.spans import ENTITIES
from saliency_ops.sql import Row
from saliency_ops.tasks.idf.choice import NO_IDF
from saliency_ops.tasks.report.settled import settle_findings
from saliency_ops.tasks.report.verdict import Verdict
from saliency_ops.tasks.settings import MIN_DOC_COUNT
from saliency_ops.tasks.sharing.masked_views import mask_views
from saliency_ops.tasks.sharing.masking import masked
from saliency_ops.tasks.sharing.text_templates import COLUMNS, render_text, shortened
from saliency_ops.tasks.store import Store, open_run

LOWER_IS_BETTER = ("hiding_auc", "positive_auc", "log_odds", "kendall_tau", "sufficiency")
VERDICTS = {2: "better in both games", 1: "better in one game", 0: "not clearly better"}
_LINES = 38  # a screen has 40, and the audit adds two for the report's path
_WORD_COUNT = 10  # of each class
_LONGEST_NAME = 40  # of an explainer or a metric, in a table
_FAR_BELOW_CHANCE = 0.6  # of the accuracy of a guess
_ENOUGH_LABELS = 10
_LEAST_GAIN = 0.1  # in accuracy, before labels are called swapped
_MOST_FLAGS = 10


@dataclass(frozen=True)
class _Room:
    """How many of each thing the summary shows."""

    problems: int = 8
    reasons: int = 5  # why rows were not explained
    explainers: int = 3  # whose top words are listed
    classes: int = 12
    games: int = 12  # rows of that table, beside random's
    metrics: int = 12  # likewise


def write_summary(store: str, run_id: str, out: TextIO) -> None:
    with open_run(Store.at(store), run_id) as views:
        ((stored,),) = views.execute("select settings from runs").fetchall()
        settings = json.loads(stored)
        min_doc_count = settings.get("min_doc_count", MIN_DOC_COUNT)
        settle_findings(views)
        hides_words = mask_views(views, run_id, min_doc_count)
        # Planning the queries of games and metrics takes a fifth of a second, even if there are none.
        is_measured = views.execute("""from _listed where "table" in ('games', 'metric_results')""").fetchall()
        games = sql.rows(views, "summary/games", run_id=run_id) if is_measured else []
        words = sql.rows(views, "summary/top_words", run_id=run_id, word_count=_WORD_COUNT, min_doc_count=min_doc_count)
        metrics = sql.rows(views, "summary/metrics", run_id=run_id) if is_measured else []
        (run,) = sql.rows(views, "summary/coverage", run_id=run_id)
        verdict = Verdict.of(views, run_id, store, settings)
        ranked = [row["explainer"] for row in games + words + metrics if row["method"] != "random"]  # best first
        worded = {row["explainer"] for row in words}
        has_entities = run["head"] == ENTITIES
        values = {
            "entities": sql.rows(views, "summary/entity_accuracy", run_id=run_id) if has_entities else [],
            "evidence": sql.rows(views, "summary/entity_evidence", run_id=run_id) if has_entities else [],
            "run": run,
            "verdict": verdict,
            "is_text": run["idf_source"] != NO_IDF,
            "reasons": sql.rows(views, "summary/problems", run_id=run_id),
            "exams": sql.rows(views, "summary/students", run_id=run_id),
            "doubts": list(label_doubts(views, run)),
            "explainers": [each for each in dict.fromkeys(ranked) if each in worded or not words],
            "words": words,
            "listed": _listed,
            "min_doc_count": min_doc_count,
            "hides_words": hides_words,
            "games": games,
            "verdicts": VERDICTS,
            "longest_name": _LONGEST_NAME,
        }
    for room in _rooms(len(verdict.findings.where(severity="high"))):
        text = render_text("summary", room=room, **values, **_metric_table(metrics, room.metrics))
        if sum(math.ceil(cell_len(line) / COLUMNS) or 1 for line in text.splitlines()) <= _LINES:
            break
    out.write(text)


def _rooms(high_count: int) -> Iterator[_Room]:
    """Ever less room, starting with what matters least. A problem of high severity gives way last."""
    yield (room := _Room())
    cuts = [
        *[("explainers", 2), ("explainers", 1), ("classes", 6), ("games", 6), ("metrics", 6), ("reasons", 2)],
        *[("classes", 3), ("games", 3), ("metrics", 3), ("problems", max(high_count, 5))],
        *[("problems", max(high_count, 4)), ("problems", max(high_count, 3)), ("games", 2), ("classes", 2)],
        *[("games", 1), ("metrics", 1), ("reasons", 1), ("metrics", 0), ("games", 0), ("classes", 0)],
        *[("problems", count) for count in range(room.problems - 1, 0, -1)],
    ]
    for name, count in cuts:
        if count < getattr(room, name):
            yield (room := replace(room, **{name: count}))


def label_doubts(views: DuckDBPyConnection, run: Row) -> Iterator[str]:
    """Warn if the labels fit the predictions far better under other names, or if accuracy is far below chance."""
    if run["head"] not in ONE_CLASS_A_ROW or run["label_count"] < _ENOUGH_LABELS:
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


def _listed(words: list[str], width: int) -> str:
    """As many of the words as fit."""
    shown = [shortened(word if any(map(str.isalnum, word)) else f"“{word}”", _LONGEST_NAME) for word in words]
    while cell_len(", ".join(shown)) > width:
        shown.pop()
    return ", ".join(shown)


def _metric_table(metrics: list[Row], explainer_count: int) -> dict[str, object]:
    """A row for each of the first explainers and for random, and a column for each metric that fits."""
    cells = {(row["explainer"], row["metric"]): f"{row['value']:z6.3f} ({row['doc_count']:,})" for row in metrics}
    is_random = {row["explainer"]: row["method"] == "random" for row in metrics}  # random comes last
    explainers = [each for each in is_random if not is_random[each]][:explainer_count]
    explainers += [each for each in is_random if is_random[each] and explainer_count][:1]
    columns = [["explainer", *(shortened(each, _LONGEST_NAME) for each in explainers)]]
    for name in sorted({name for _, name in cells}):
        head = f"{shortened(name, _LONGEST_NAME)} {'↓' if name.startswith(LOWER_IS_BETTER) else '↑'}"
        columns.append([head, *(cells.get((each, name), "") for each in explainers)])
    column_count = len(columns)
    while sum(max(map(cell_len, column)) + 2 for column in columns) > COLUMNS + 2:  # two spaces part the columns
        columns.pop()
    heads, *rows = zip(*columns, strict=True)
    is_cut = len(columns) < column_count or len(explainers) < len(is_random)
    return {"metric_heads": heads, "metric_rows": rows, "has_more_metrics": is_cut}
