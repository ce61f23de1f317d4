"""The search for shortcuts: which words are nominated, and on which documents each is tried."""

import math
from dataclasses import dataclass

import pyarrow.compute as pc

from saliency_ops import sql
from saliency_ops.tasks.checked import GAMES
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.sample import Sample
from saliency_ops.tasks.store.manifest import StoredFile, draft
from saliency_ops.tasks.store.query import open_views
from saliency_ops.tasks.store.schemas import TABLES

_VERSION = 1
_SHARE_OF_GAMES = (
    0.5  # of the tokens that they read. Whole texts cost more per token than theirs, which are half hidden
)
_MOST_PLAYERS = 3  # further explainers may rank alike, and then add nothing to the games' cost
_INSERTIONS = 4, 100  # the least and the most, for each cue
_MOST_CUES = 100  # of each class
_NOMINATING_TOKENS = 2_000_000  # a larger corpus nominates by a sample of its documents
_GAME_GROUPS_PER_GROUP = 4


@dataclass(frozen=True)
class Trials:
    """Their files. Only the rows of documents that hold a word name it, so it is erased along with those."""

    folder: str

    @classmethod
    def of(cls, run: Run, sample_id: str) -> "Trials | None":
        """None without games, and where there are no words, or no classes to flip."""
        checked = run.checked
        if checked.reads_images or checked.head == "question-answering":
            return None
        if not any(measure.name == GAMES for measure in checked.measures):
            return None
        nominators = sorted(run.result(method) for method in checked.methods)
        return cls(
            f"{run.folder}/results/shortcuts-{short_hash(_VERSION, nominators, sample_id, checked.min_doc_count)}"
        )

    @property
    def cues(self) -> str:
        return f"{self.folder}/cues.parquet"

    def group(self, group: int) -> str:
        return f"{self.folder}/interventions/{group:06}.parquet"

    def files(self, sample: Sample) -> list[StoredFile]:
        groups = [StoredFile(table="interventions", path=self.group(each)) for each in range(_group_count(sample))]
        return [StoredFile(table="cues", path=self.cues), *groups]

    def unfinished_groups(self, run: Run, sample: Sample) -> dict[int, list[int]]:
        """Each with its documents. The first call freezes the plan, and finishes the groups that have none."""
        present = run.store.list(self.folder)
        if not run.store.has(self.cues):
            run.store.delete(present)  # the results of a plan that was lost
            present = {}
            _publish_cues(run, sample, self.cues)
        left = {group: set[int]() for group in range(_group_count(sample)) if self.group(group) not in present}
        if left:
            is_left = pc.field("group_index").isin([*left])
            for each in run.store.read_table(self.cues, ["group_index", "row_index"], is_left).to_pylist():
                left[each["group_index"]].add(each["row_index"])
        for group in (group for group, rows in left.items() if not rows):
            run.store.publish_table(self.group(group), TABLES["interventions"].empty_table())
        return {group: sorted(rows) for group, rows in left.items() if rows}


def trial_files(run: Run, sample: Sample) -> list[StoredFile]:
    return trials.files(sample) if (trials := Trials.of(run, sample.sample_id)) else []


def lacks_trials(run: Run, sample: Sample) -> bool:
    return bool({file.path for file in trial_files(run, sample)} - run.store.list(f"{run.folder}/results").keys())


def _group_count(sample: Sample) -> int:
    return max(1, len(sample.groups) // _GAME_GROUPS_PER_GROUP)


def _publish_cues(run: Run, sample: Sample, path: str) -> None:
    files = [StoredFile(table="corpus", path=run.store.part(part.part_id)) for part in run.plan.parts]
    for shard in run.plan.shards:
        files.append(StoredFile(table="documents", path=run.documents(shard)))
        files += [StoredFile(table="scores", path=run.scores(method, shard)) for method in run.findings]
    with open_views(run.store, [draft(run.plan.run_id, files)]) as views:
        played = [row for group in sample.groups for row in group]
        ((game_tokens, token_count, mean_length, class_count),) = views.execute(
            sql.read("stages/shortcut_budget"), {"played": played}
        ).fetchall()
        budget = _SHARE_OF_GAMES * min(len(run.checked.methods), _MOST_PLAYERS) * game_tokens
        # More budget goes evenly to more cues and to narrower intervals. Removals are at most half the insertions.
        passes = budget / mean_length / class_count
        insertions = min(max(round(math.sqrt(1.5 * passes)), _INSERTIONS[0]), _INSERTIONS[1])
        common = {"seed": str(run.seed), "min_doc_count": run.checked.min_doc_count}
        nominating = {"share": min(1, _NOMINATING_TOKENS / token_count), "most": _MOST_CUES}
        views.execute(sql.read("stages/nominees"), common | nominating)
        trying = {"budget": budget, "insertions": insertions, "removals": insertions // 2}
        trying |= {"group_count": _group_count(sample), "has_classes": run.checked.head != "regression"}
        cues = views.sql(sql.read("stages/cues"), params=common | trying).to_arrow_table()
    run.store.publish_table(path, cues.cast(TABLES["cues"]))
