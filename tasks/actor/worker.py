from saliency_ops.errors import RunError
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.decoder import load_decoder
from saliency_ops.models.model import prepare
from saliency_ops.tasks.actor.measures import measure_group
from saliency_ops.tasks.actor.pilot import run_pilot
from saliency_ops.tasks.actor.shards import explain_shard
from saliency_ops.tasks.plan import Run


class AuditWorker:
    """Loads the model once, as the plan says, and lends it to each job."""

    def __init__(self, run: Run) -> None:
        checked, plan = run.checked, run.plan
        for pinned in filter(None, [checked.model, checked.decoder]):
            if pinned.source.fingerprint() != pinned.fingerprint:
                raise RunError(f"The files of {pinned.source.name} changed after the audit started. Run it again.")
        checkpoint = load_checkpoint(checked.model.source)
        self._model = prepare(checkpoint, plan.precision, checked.choices, plan.engine)
        if checked.decoder:
            self._model.decoder = load_decoder(checked.decoder.source, checkpoint, self._model.engine)

    def pilot(self, run: Run) -> None:
        run_pilot(self._model, run)

    def explain(self, run: Run, shard: int) -> None:
        explain_shard(self._model, run, shard)

    def measure(self, run: Run, sample_id: str, group: int, rows: list[int]) -> None:
        measure_group(self._model, run, sample_id, group, rows)
