"""What an audit found, in a screenful."""

import math
import shlex
from collections.abc import Iterator
from typing import TextIO

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.sql import Row
from saliency_ops.tasks.idf.choice import NO_IDF
from saliency_ops.tasks.masking import mask_views, masked
from saliency_ops.tasks.settings import MIN_DOC_COUNT
from saliency_ops.tasks.store.layout import DEFAULT_STORE, Store
from saliency_ops.tasks.store.query import open_run
from saliency_ops.tasks.tables import write_table
from saliency_ops.tasks.terminal import counted, printable

LOWER_IS_BETTER = ("hiding_auc", "positive_auc", "log_odds", "kendall_tau", "sufficiency")
VERDICTS = {2: "better in both games", 1: "better in one game", 0: "not clearly better"}
_WORD_COUNT = 10
_MOST_WORD_LISTS = 3
_SHORTCUT_COUNT, _MOST_SHORTCUT_ROWS = 3, 12
_MOST_REASONS = 5
_FAR_BELOW_CHANCE = 0.6  # of the accuracy of a guess
_ENOUGH_LABELS = 10
_LEAST_GAIN = 0.1  # in accuracy, before labels are called swapped
_MOST_FLAGS = 10


def write_summary(store: str, run_id: str, out: TextIO) -> None:
    with open_run(Store.at(store), run_id) as views:
        ((stored,),) = views.execute("select settings ->> 'min_doc_count' from runs").fetchall()
        min_doc_count = int(stored or MIN_DOC_COUNT)
        hides_words = mask_views(views, run_id, min_doc_count)
        games = sql.rows(views, "summary/games", run_id=run_id)
        words = sql.rows(views, "summary/top_words", run_id=run_id, word_count=_WORD_COUNT, min_doc_count=min_doc_count)
        metrics = sql.rows(views, "summary/metrics", run_id=run_id)
        shortcuts = sql.rows(views, "summary/shortcuts", run_id=run_id, word_count=_SHORTCUT_COUNT)
        (coverage,) = sql.rows(views, "summary/coverage", run_id=run_id)
        problems = sql.rows(views, "summary/problems", run_id=run_id)
        doubts = list(label_doubts(views, coverage))
    # The games come best first.
    explainers = list(dict.fromkeys(row["explainer"] for row in games + words + metrics if row["method"] != "random"))
    _write_coverage(coverage, problems, out)
    for line in doubts:
        print(printable(line), file=out)
    _write_words(explainers, words, min_doc_count, out)
    if hides_words:
        print("Pieces of contact details are left out or masked. The views have them.", file=out)
    _write_shortcuts(shortcuts, out)
    _write_games(games, out)
    _write_metrics(metrics, out)
    query = f"select doc_id, label, predicted, status, reason from documents where run_id = '{run_id}' limit 20"
    if coverage["idf_source"] == NO_IDF and explainers:
        query = (
            f"select doc_id, target, patch_row, patch_column, score from token_scores where run_id = '{run_id}'"
            f" and explainer = '{explainers[0]}' and not is_special order by score desc limit 20"
        )
    elif words:
        query = (
            f"select target, word, doc_count, weight from class_words where run_id = '{run_id}'"
            f" and explainer = '{explainers[0]}' and rank <= 20 order by target, rank"
        )
    where = "" if store == DEFAULT_STORE else f" --store {shlex.quote(store)}"
    print(f'\nNext:\n  saliency query{printable(where)} "{query}"', file=out)


def _write_coverage(run: Row, problems: list[Row], out: TextIO) -> None:
    idf, cut = "", ""
    if run["idf_source"] != NO_IDF:  # a run on texts
        idf, cut = f"; IDF of {masked(run['idf_source'])}", f", {run['cut_count']:,} cut at {run['max_length']} tokens"
    lines = [
        f"Run {run['run_id']}: {masked(run['model'])} ({run['precision']}, {run['engine']} engine{idf})",
        f"{run['ok_count']:,} of {counted(run['doc_count'], 'row')} explained; {run['skipped_count']:,} skipped,"
        f" {run['failed_count']:,} failed{cut}.",
        *(
            f"  {row['row_count']:,} {row['status']}, such as: {masked(row['example'])}"
            for row in problems[:_MOST_REASONS]
        ),
    ]
    if others := sum(row["row_count"] for row in problems[_MOST_REASONS:]):
        lines.append(f"  {others:,} for other reasons, which are in documents.reason")
    if run["windowed_count"]:
        lines.append(f"{counted(run['windowed_count'], 'longer row')} read in windows.")
    if run["cut_count"]:
        share = f"{run['unread_share']:.0%}" if run["unread_share"] >= 0.01 else "Under 1%"
        advice = "" if run["windowed_count"] else " --long windows reads them."
        lines.append(f"{share} of all tokens went unread.{advice}")
    if run["empty_count"] and run["head"] == "multi-label":
        lines.append(
            f"No class is predicted for {counted(run['empty_count'], 'row')}; --target CLASS explains those too."
        )
    print(*map(printable, [*lines, *_quality(run)]), sep="\n", file=out)


def _quality(run: Row) -> Iterator[str]:
    rows = counted(run["label_count"], "labelled row")
    if run["accuracy"] is not None:
        metric = "Exact match" if run["head"] in ("multi-label", "question-answering") else "Accuracy"
        yield f"{metric} is {run['accuracy']:.3f} on {rows}."
    elif run["mean_error"] is not None:
        yield f"The mean absolute error is {run['mean_error']:.3g} on {rows}."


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
    if is_one_to_one and other > run["accuracy"] + max(_LEAST_GAIN, luck):
        flags = [
            shlex.quote(f"--label-map={masked(row['label'])}={masked(row['usual'])}") for row in changed[:_MOST_FLAGS]
        ]
        more = " …" if len(changed) > _MOST_FLAGS else ""
        yield f"The labels look swapped: accuracy would be {other:.3f} with {' '.join(flags)}{more}"
    elif run["accuracy"] * run["class_count"] < _FAR_BELOW_CHANCE:
        yield "That is far below chance. If the labels mean other classes, say which with --label-map."


def _write_words(explainers: list[str], words: list[Row], min_doc_count: int, out: TextIO) -> None:
    if not words:
        return
    none = f"(no word in at least {counted(min_doc_count, 'document')} scores above 0)"
    for explainer in explainers[:_MOST_WORD_LISTS]:
        rows = [row | {"target": masked(row["target"])} for row in words if row["explainer"] == explainer]
        print(f"\nTop words by {explainer}", file=out)
        width = max((len(printable(row["target"])) for row in rows), default=0)
        for row in rows:
            listed = ", ".join(word if any(map(str.isalnum, word)) else f"“{word}”" for word in row["words"])
            print(f"  {printable(row['target']):{width}}  {printable(listed) or none}", file=out)
    if hidden := len(explainers[_MOST_WORD_LISTS:]):
        print(f"\nThe words of {counted(hidden, 'more explainer')} are in class_words.", file=out)


def _write_shortcuts(shortcuts: list[Row], out: TextIO) -> None:
    if not shortcuts:
        return

    def rate(value: float | None, low: float, high: float) -> str:
        return "" if value is None else f"{value:4.0%} ({low * 100:.0f} to {high * 100:.0f})"

    print("\nPossible shortcuts: the predictions that flip, with the 95% interval", file=out)
    rows = [
        (
            masked(row["target"]),
            row["word"],
            row["doc_count"],
            rate(row["flip_rate"], row["ci_low"], row["ci_high"]),
            rate(row["removal_rate"], row["removal_ci_low"], row["removal_ci_high"]),
        )
        for row in shortcuts[:_MOST_SHORTCUT_ROWS]
    ]
    write_table(["class", "word", "documents", "when inserted", "when removed"], rows, out)
    print(
        "Only you can tell a fair cue from a shortcut. --accept WORD,... takes the fair ones off this list.", file=out
    )


def _write_games(games: list[Row], out: TextIO) -> None:
    if not games:
        return

    def area(row: Row, game: str) -> str:
        interval = "" if row[f"{game}_low"] is None else f" ({row[f'{game}_low']:.2f} to {row[f'{game}_high']:.2f})"
        return f"{row[game]:.3f}{interval}"

    bases = " or ".join(sorted({row["basis"] for row in games}))
    print(f"\nGames: area under the {bases} curve, with its 95% interval", file=out)
    rows = [
        (
            row["explainer"],
            row["doc_count"],
            area(row, "revealing"),
            area(row, "hiding"),
            VERDICTS.get(row["wins"], ""),
        )
        for row in games
    ]
    write_table(["explainer", "documents", "revealing ↑", "hiding ↓", "against random"], rows, out)
    if len({row["doc_count"] for row in games}) > 1:
        print("The samples differ, so compare with care. One audit that names them all gives them the same.", file=out)


def _write_metrics(metrics: list[Row], out: TextIO) -> None:
    if not metrics:
        return
    cells = {(row["explainer"], row["metric"]): f"{row['value']:z6.3f} ({row['doc_count']:,})" for row in metrics}
    explainers, names = dict.fromkeys(explainer for explainer, _ in cells), sorted({name for _, name in cells})
    heads = [f"{name} {'↓' if name.startswith(LOWER_IS_BETTER) else '↑'}" for name in names]
    rows = [[each, *(cells.get((each, name), "") for name in names)] for each in explainers]
    print("\nMetrics, with their numbers of documents; the view `metrics` has their intervals", file=out)
    write_table(["explainer", *heads], rows, out)
