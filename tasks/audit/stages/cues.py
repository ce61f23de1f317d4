"""The search for shortcuts, first half: which cues are nominated, and on which documents each is to be tried.

Only the rows of documents that hold a cue name it, so it is erased along with those.
"""

import pyarrow as pa

from saliency_ops import sql
from saliency_ops.basics.spans import finds_spans
from saliency_ops.problems.cues import find
from saliency_ops.tasks.audit.nominees import nominate
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StoreStage
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import StoredFile, open_files, paths

_VERSION = 4
_SHARE_OF_TRIALS = 0.75  # the other kinds of finding have the rest
_TRIALS_PER_DOCUMENT, _SMALL_CORPUS = 6, 200  # fewer documents than that still get their trials
_TRIALS_PER_CUE = 36  # on average: most are settled by fewer, and a few take over a hundred
_MOST_HOSTS, _MOST_HOLDERS = 96, 32  # as many as the trials' last round can use
_LESSONS = 600  # the documents from which the judge learns the classes
_MOST_GROUPS = 8
_CLASSES_OF_A_SUSPECT = 4  # at most. sql/stages/cues.sql has it too
_TEXTS = pa.list_(pa.string())
_NOMINEES = pa.schema(
    {"turn": pa.int32(), "words": _TEXTS, "needed": _TEXTS, "typed": _TEXTS}
    | dict.fromkeys(["target", "letters", "pattern"], pa.string())
)


class Cues(StoreStage):
    name, activity = "cues", "Nominating cues"

    def outputs(self, run: Run) -> list[Output]:
        if not budget_of(run):
            return []
        scores = [path for explainer in run.scorers for path in run.shard_paths(explainer)]
        return [Output(results_of_cues(run).table("cues"), "cues", needs=scores)]

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return ["shortcuts"]

    def make(self, run: Run, missing: list[Output]) -> None:
        (output,) = missing
        run.store.delete(run.store.list(results_of_cues(run).folder))  # the trials of cues that were lost
        files = [StoredFile(table="corpus", path=part.path) for part in run.plan.parts]
        files += [StoredFile(table="documents", path=path) for path in run.shard_paths(None)]
        files += [StoredFile(table="scores", path=path) for path in output.needs]
        with open_files(run.store, run.plan.run_id, files) as views:
            nominees = nominate(views, run.settings, _place_count(run))
            rows = [each.row(turn) for turn, each in enumerate(nominees)]
            views.register("nominees", pa.Table.from_pylist(rows, _NOMINEES))
            views.create_function("holds_pattern", _holds_pattern)  # DuckDB's own \w and \b know only ASCII
            planned = sql.rows(
                views,
                "stages/cues",
                seed=str(run.settings.seed),
                min_doc_count=run.settings.min_doc_count,
                has_classes=run.resolved.head != "regression",
                group_count=group_count(run),
                hosts=_MOST_HOSTS,
                removals=_MOST_HOLDERS,
                lessons=_LESSONS,
            )
        run.write(output.path, "cues", planned)


def _place_count(run: Run) -> int:
    """Suspects take their places first. With less than its share of trials, a class's only cue is never inserted."""
    suspect_count = len(run.settings.suspect) * min(len(run.plan.classes), _CLASSES_OF_A_SUSPECT)
    return max(budget_of(run) // _TRIALS_PER_CUE - suspect_count, 0)


def _holds_pattern(text: str, pattern: str) -> bool:
    return bool(find(pattern, text))


def budget_of(run: Run) -> int:
    """The changed texts that may be predicted. None where there are no classes to flip, or no scores to nominate by."""
    if finds_spans(run.resolved.head) or all(each.is_yardstick for each in run.resolved.explainers):
        return 0
    # A user who asks for more than the default gets it, however small the corpus is.
    is_default = run.resolved.trials <= type(run.settings).model_fields["trials"].default
    by_size = _TRIALS_PER_DOCUMENT * max(run.plan.row_count, _SMALL_CORPUS)
    share = round(_SHARE_OF_TRIALS * run.resolved.trials)
    return min(share, by_size) if is_default else share


def results_of_cues(run: Run) -> paths.Results:
    nominators = sorted(
        run.results(explainer).folder for explainer in run.resolved.explainers if not explainer.is_yardstick
    )
    judge, settings = run.resolved.judge and run.resolved.judge.fingerprint, run.settings
    name = short_hash(
        _VERSION, nominators, judge, budget_of(run), settings.seed, settings.min_doc_count, settings.suspect
    )
    return run.plan.paths.results(f"shortcuts-{name}")


def group_count(run: Run) -> int:
    """A class's cues are tried together, in one job."""
    return min(len(run.plan.classes), _MOST_GROUPS)
