"""On a few texts, choose each automatic layer, and measure how well the layers decode.

The choices are stored, so that the results of a run or series stay comparable.
"""

import random
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import BaseModel

from saliency_ops.tasks.audit.resolved import PlannedExplainer
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StageJob, WorkerStage
from saliency_ops.tasks.runtime import Notices, counted, short_hash
from saliency_ops.tasks.store import paths

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

_ROWS_DRAWN = 128  # more than the pilot can use, since some may be unreadable


class LayerChoice(BaseModel):
    explainer: str
    doc_count: int


class Pilot(WorkerStage):
    name, activity, is_inherited = "pilot", "Trying the layers", True

    def outputs(self, run: Run) -> list[Output]:
        rows = sorted(_drawn(run))
        outputs = [Output(_choice_path(run, each), rows=rows) for each in run.explainers if each.candidates]
        if decoder := run.resolved.decoder:
            path = run.plan.paths.table("coherence", short_hash(decoder.fingerprint, run.settings.seed))
            outputs.append(Output(path, "coherence", rows=rows))
        return outputs

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return [each.name for each in run.explainers if each.candidates and not run.store.has(_choice_path(run, each))]

    def jobs(self, run: Run, missing: list[Output]) -> list[StageJob]:
        """It stops as soon as it is sure, so its number of documents is not known."""
        return [replace(job, name="The pilot", doc_count=0) for job in super().jobs(run, missing)]

    def perform(self, worker: "Worker", run: Run, job: StageJob) -> None:
        from saliency_ops.evaluation import pilot

        encoded = worker.read(run, job.rows, pilot.MAX_LENGTH).examples
        examples = [encoded[row] for row in _drawn(run) if row in encoded]
        for explainer in run.explainers:
            if job.lacks(path := _choice_path(run, explainer)):
                choice = LayerChoice(explainer=explainer.spec, doc_count=0)
                if examples:
                    best, count = pilot.best_spec(worker.model, examples, list(map(worker.spec, explainer.candidates)))
                    choice = LayerChoice(explainer=str(best), doc_count=count)
                run.store.publish_record(path, choice)
        for output in job.outputs:
            if output.table and job.lacks(output.path):
                run.write(output.path, output.table, map(vars, pilot.coherence(worker.model, examples)))

    def advance(self, run: Run, notices: Notices) -> Run:
        """In a dry run, an explainer may have no layer yet. It is then left out."""
        settled = {}
        for explainer in run.explainers:
            if not explainer.candidates:
                settled[explainer.spec] = explainer
            elif run.store.has(path := _choice_path(run, explainer)):
                choice = run.store.read_record(path, LayerChoice)
                settled[choice.explainer] = explainer.model_copy(update={"spec": choice.explainer, "candidates": []})
                texts = counted(choice.doc_count, "text")
                scope = "the series' first run" if run.series else "the corpus"
                notices.give([f"Using {choice.explainer}, chosen by a pilot game on {texts} of {scope}."])
        return replace(run, explainers=list(settled.values()))


def _drawn(run: Run) -> list[int]:
    return random.Random(run.settings.seed).sample(range(run.plan.row_count), min(_ROWS_DRAWN, run.plan.row_count))


def _choice_path(run: Run, explainer: PlannedExplainer) -> str:
    return paths.layer_choice(run.plan.run_id, run.series.terms_id if run.series else None, run.name_of(explainer))
