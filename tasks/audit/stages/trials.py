"""The search for shortcuts, second half: documents lose or gain each cue, and are predicted again."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StageJob, WorkerStage
from saliency_ops.tasks.audit.stages.cues import group_count, results_of_cues, sample_for_cues
from saliency_ops.tasks.store import Row

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

_REMOVAL = "removal"


class Trials(WorkerStage):
    name, activity = "shortcuts", "Testing shortcuts"

    def outputs(self, run: Run) -> list[Output]:
        if (sample := sample_for_cues(run)) is None:
            return []
        results = results_of_cues(run, sample)
        return [
            Output(
                results.numbered("interventions", group), "interventions", job=group, follows=[results.table("cues")]
            )
            for group in range(group_count(sample))
        ]

    def jobs(self, run: Run, missing: list[Output]) -> list[StageJob]:
        """Only the cues' file knows each group's documents."""
        rows = defaultdict[int, set[int]](set)
        for trial in _planned(run, missing[0]):
            rows[trial["group_index"]].add(trial["row_index"])
        return super().jobs(run, [replace(output, rows=sorted(rows[output.job])) for output in missing])

    def perform(self, worker: "Worker", run: Run, job: StageJob) -> None:
        from saliency_ops.engine.variants import Variant
        from saliency_ops.evaluation.games import finite_outputs
        from saliency_ops.evaluation.interventions import with_phrases, without_words

        (output,), problem = job.outputs, worker.model.problem
        planned, examples = _planned(run, output), worker.read(run, job.rows).examples
        phrases = _usual_phrases([each for each in planned if each["action"] == _REMOVAL])
        words = {row: problem.inputs.words(example) for row, example in examples.items()}

        def changed(trial: Row) -> Variant:
            row = trial["row_index"]
            if trial["action"] == _REMOVAL:
                return without_words(examples[row], words[row], trial["words"])
            texts = with_phrases(examples[row], words[row], phrases[trial["cue"]], f"{run.settings.seed}:{row}")
            return Variant(problem.encode([texts])[0])

        # Some documents may have been forgotten, or be left out.
        own = [each for each in planned if each["row_index"] in examples and each["cue"] in phrases]
        variants, found = list(map(changed, own)), []
        for trial, variant, logits in zip(own, variants, finite_outputs(worker.model, variants), strict=True):
            if np.isfinite(logits).all():
                is_target = any(
                    each.name == trial["target"] for each in worker.head.predictions(variant.example, logits)
                )
                found.append(trial | {"is_flipped": is_target != (trial["action"] == _REMOVAL)})
        run.write(output.path, "interventions", found)


def _planned(run: Run, output: Output) -> list[Row]:
    return list(run.store.read_table(output.follows[0], where=pc.field("action").is_valid()).to_pylist())


def _usual_phrases(removals: list[Row]) -> dict[int, list[tuple[int, str]]]:
    """Each cue as its documents most often have it: its case, its order, and which text of a pair."""
    forms = defaultdict[int, Counter[tuple[tuple[int, str], ...]]](Counter)
    for each in removals:
        forms[each["cue"]][tuple(zip(each["segments"], each["phrases"], strict=True))] += 1
    return {cue: list(counts.most_common(1)[0][0]) for cue, counts in forms.items()}
