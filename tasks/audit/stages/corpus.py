"""The run's rows. They are copied into the store before the run is planned, so only a repair finds any missing."""

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.audit.originals import stage_again
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import DriverStage, Output


class Corpus(DriverStage):
    name, activity = "corpus", "Reading the corpus"

    def outputs(self, run: Run) -> list[Output]:
        return [Output(part.path, "corpus") for part in run.plan.parts]

    def make(self, run: Run, missing: list[Output]) -> None:
        """A part is named by its content, so a source that has changed cannot take its place."""
        lost = {each.path for each in missing}
        stage_again(run, [part for part in run.plan.parts if part.path in lost])
        if not all(run.store.has(each.path) for each in missing):
            raise RunError("The corpus no longer has these rows.")
