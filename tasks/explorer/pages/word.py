"""A word or a cue: what it does to each class, in each slice and over time, and where it mattered most."""

import math
from collections.abc import Sequence
from functools import lru_cache

from flask import g, request

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.spans import finds_spans
from saliency_ops.problems.cues import pattern_of
from saliency_ops.sql import Row
from saliency_ops.tasks.explorer.cards import cards
from saliency_ops.tasks.explorer.rendering import page
from saliency_ops.tasks.explorer.runs import ShownRun, spread
from saliency_ops.tasks.explorer.selection import Selection
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Values
from saliency_ops.tasks.report.excerpts import Asked
from saliency_ops.tasks.report.queries import run_query
from saliency_ops.tasks.report.sections.trend import over_windows, window_name
from saliency_ops.tasks.settings.cues import cue_name
from saliency_ops.tasks.store.decisions import acceptances
from saliency_ops.tasks.store.query import open_manifests

_MOST_WINDOWS, _MOST_COLUMNS = 30, 4
# A word is looked for in a sample of at least so many documents, of which about so many should hold it.
_LEAST_SAMPLE, _ENOUGH_HOLDERS = 10_000, 100


def word(run: ShownRun) -> str:
    selection = Selection.of({name: request.args.get(name, "") for name in ("cue", "explainer")}, run)
    if not (typed := selection.cue):
        return page("words", run)
    cue, explainer = cue_name(typed), selection.explainer_in(run)
    return page(
        "word",
        run,
        typed=typed,
        cue=cue,
        explainer=explainer,
        cues=run.tested(cue),
        is_decided=any(each.cue == cue for each in acceptances(run.shelf.store, run.facts).values()),
        can_try=_can_try(run, cue),
        **_effects(run, cue, explainer),
    )


@lru_cache(maxsize=64)
def _effects(run: ShownRun, cue: str, explainer: str) -> Values:
    phrases = run.phrases(cue)
    with run.opened([]) as context:
        sums = context.query(
            "explorer/word_classes", explainer=explainer, words=[each for own in phrases for each in own]
        )
    counts = {each: sum(row["doc_count"] for row in sums.where(word=each)) for each in sums.distinct("word")}
    rarest = min(counts, key=counts.__getitem__, default="")
    is_held = all(each in counts for own in phrases for each in own)
    has_scores = is_held and len(phrases) == 1 and run.facts.has_tokens
    return {
        "sums": sums,
        "is_phrase": len(phrases) == 1,
        "trend": _trend(run, rarest or (phrases[0][0] if phrases else ""), explainer),
        "sample": _in_documents(run, phrases[0], counts[rarest], cue, explainer) if has_scores else None,
    }


def _trend(run: ShownRun, word: str, explainer: str) -> Values | None:
    windows = [each for each in run.windows if str(each.facts.window_start) <= str(run.facts.window_start)]
    if len(windows := windows[:_MOST_WINDOWS][::-1]) < 2:
        return None
    sums = [
        each.manifest.model_copy(update={"files": [file for file in each.manifest.files if file.table == "word_sums"]})
        for each in windows
    ]
    with open_manifests(run.shelf.store, sums) as views:
        found = run_query(
            views, "explorer/word_trend", word=word, explainer=explainer, run_ids=[each.run_id for each in windows]
        )
    starts, classes = (
        {each.run_id: window_name(each.facts) for each in windows},
        found.distinct("class")[: charts.MOST_LINES],
    )
    rows = [row for row in found.rows if row["class"] in classes]
    specs = {
        "Share of the class's documents that hold it": over_windows(starts, rows, "share", classes, "%"),
        "Its mean score in those": over_windows(starts, rows, "score", classes, ".3~g"),
    }
    return {"query": found, "classes": classes, "specs": specs, "word": word} if rows else None


def _in_documents(run: ShownRun, words: Sequence[str], most_holders: int, cue: str, explainer: str) -> Values:
    size = max(_LEAST_SAMPLE, run.plan.row_count * _ENOUGH_HOLDERS / most_holders)
    asked = {"words": list(words), "explainer": explainer}
    while True:
        shards = spread(run.plan.shards, math.ceil(size / run.plan.shard_size))
        with run.opened(shards) as context:
            context.query("explorer/hold_phrase", **asked)
            peaks, is_whole = context.query("explorer/word_peaks", **asked), len(shards) == len(run.plan.shards)
            if is_whole or (peaks.rows and peaks.rows[0]["doc_count"] >= _ENOUGH_HOLDERS / 2):
                columns = run.kept[:_MOST_COLUMNS]
                slices = context.query("explorer/word_slices", columns=columns, **asked) if columns else None
                break
        size *= 10  # a phrase can be much rarer than its rarest word
    return {
        "size": None if is_whole else sum(len(run.plan.rows(each)) for each in shards),
        "peaks": peaks,
        "slices": slices,
        "cards": cards([(run, Asked(row["row_index"], row["target"], cue)) for row in peaks.rows], explainer),
    }


def trial(run: ShownRun) -> str:
    cue, place = request.args.get("cue", "").strip(), request.args.get("place", "anywhere")
    if not _can_try(run, cue):
        raise InputError("Only a word, a pair or a phrase can be tried, and only on a classifier of texts.")
    return page("trial", run, cue=cue, place=place, rows=_tried(run, cue, place))


@lru_cache(maxsize=16)
def _tried(run: ShownRun, cue: str, place: str) -> list[Row]:
    from saliency_ops.tasks.explorer.trial import try_cue  # it imports torch

    with g.models.lent(run) as (worker, _):
        return try_cue(worker, run, cue, place)


def _can_try(run: ShownRun, cue: str) -> bool:
    return bool(cue) and not (pattern_of(cue) or finds_spans(run.facts.head) or run.has_images)
