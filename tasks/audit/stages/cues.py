"""The search for shortcuts, first half: which cues are nominated, and on which documents each is to be tried.

Only the rows of documents that hold a cue name it, so it is erased along with those.
"""

import math

from saliency_ops import sql
from saliency_ops.tasks.audit.resolved import GAMES
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import DriverStage, Output
from saliency_ops.tasks.audit.stages.sample import Sample, read_sample
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import TABLES, StoredFile, open_files, paths

_VERSION = 1
# Of the tokens that the games read. Whole texts cost more per token than theirs, which are half hidden.
_SHARE_OF_GAMES = 0.5
_MOST_PLAYERS = 3  # further explainers may rank alike, and then add nothing to the games' cost
_LEAST_INSERTIONS, _MOST_INSERTIONS = 4, 100  # for each cue
_MOST_CUES = 100  # of each class
_NOMINATING_TOKENS = 2_000_000  # a larger corpus nominates by a sample of its documents
_GAME_GROUPS_PER_GROUP = 4


class Cues(DriverStage):
    name, activity = "cues", "Nominating words"

    def outputs(self, run: Run) -> list[Output]:
        if (sample := sample_for_cues(run)) is None:
            return []
        scores = [path for explainer in run.scorers for path in run.shard_paths(explainer)]
        return [Output(results_of_cues(run, sample).table("cues"), "cues", needs=scores)]

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return ["shortcuts"]

    def make(self, run: Run, missing: list[Output]) -> None:
        (output,), sample = missing, sample_for_cues(run)
        assert sample is not None
        run.store.delete(run.store.list(results_of_cues(run, sample).folder))  # the trials of cues that were lost
        files = [StoredFile(table="corpus", path=part.path) for part in run.plan.parts]
        files += [StoredFile(table="documents", path=path) for path in run.shard_paths(None)]
        files += [StoredFile(table="scores", path=path) for path in output.needs]
        with open_files(run.store, run.plan.run_id, files) as views:
            played = {"played": [row for group in sample.groups for row in group]}
            (sizes,) = views.execute(sql.read("stages/shortcut_budget"), played).fetchall()
            game_tokens, token_count, mean_length, class_count = sizes
            budget = _SHARE_OF_GAMES * min(len(run.resolved.explainers), _MOST_PLAYERS) * game_tokens
            # More budget goes evenly to more cues and to narrower intervals. Removals are at most half the insertions.
            passes = budget / mean_length / class_count
            insertions = min(max(round(math.sqrt(1.5 * passes)), _LEAST_INSERTIONS), _MOST_INSERTIONS)
            common = {"seed": str(run.settings.seed), "min_doc_count": run.settings.min_doc_count}
            nominating = {"share": min(1, _NOMINATING_TOKENS / token_count), "most": _MOST_CUES}
            views.execute(sql.read("stages/nominees"), common | nominating)
            trying = {"budget": budget, "insertions": insertions, "removals": insertions // 2}
            trying |= {"group_count": group_count(sample), "has_classes": run.resolved.head != "regression"}
            cues = views.sql(sql.read("stages/cues"), params=common | trying).to_arrow_table()
        run.store.publish_table(output.path, cues.cast(TABLES["cues"]))


def sample_for_cues(run: Run) -> Sample | None:
    """The games' sample sets the budget. None without games, and where there are no words, or no classes to flip."""
    resolved = run.resolved
    has_words = not resolved.reads_images and resolved.head != "question-answering"
    return read_sample(run) if has_words and any(metric.name == GAMES for metric in resolved.metrics) else None


def results_of_cues(run: Run, sample: Sample) -> paths.Results:
    nominators = sorted(run.results(explainer).folder for explainer in run.resolved.explainers)
    name = short_hash(_VERSION, nominators, sample.sample_id, run.settings.min_doc_count)
    return run.plan.paths.results(f"shortcuts-{name}")


def group_count(sample: Sample) -> int:
    return max(1, len(sample.groups) // _GAME_GROUPS_PER_GROUP)
