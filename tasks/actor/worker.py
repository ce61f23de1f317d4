import socket

from saliency_ops.engine.base import Engine
from saliency_ops.errors import InputError, RunError
from saliency_ops.explainers.specs import split_spec
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.decoder import load_decoder
from saliency_ops.models.model import prepare
from saliency_ops.models.source import Source
from saliency_ops.tasks.actor.interventions import intervene
from saliency_ops.tasks.actor.measures import measure_group
from saliency_ops.tasks.actor.pilot import run_pilot
from saliency_ops.tasks.actor.shards import explain_shard
from saliency_ops.tasks.checked import Pinned
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.pool.survey import check_store
from saliency_ops.tasks.shortcuts import Trials
from saliency_ops.tasks.work import Setup


class AuditWorker:
    """Loads the model once, as the plan says, and lends it to each job."""

    def __init__(self, setup: Setup) -> None:
        checked = setup.checked
        try:
            check_store(setup.store, setup.store_id)
            source, decoder = _verified(checked.model), checked.decoder and _verified(checked.decoder)
            for method in checked.methods:
                if (own := split_spec(method.explainer)[0].version) != method.version:
                    raise InputError(f"It has version {own} of {method.name}, and the driver {method.version}.")
        except InputError as error:
            raise RunError(f"The node {socket.gethostname()} cannot take part. {error}") from error
        checkpoint = load_checkpoint(source)
        self._model = prepare(checkpoint, setup.precision, checked.choices, setup.engine)
        if decoder:
            self._model.decoder = load_decoder(decoder, checkpoint, self._model.engine)

    @property
    def progress(self) -> int:
        return Engine.batch_count

    def pilot(self, run: Run) -> None:
        run_pilot(self._model, run)

    def explain(self, run: Run, shard: int) -> None:
        explain_shard(self._model, run, shard)

    def measure(self, run: Run, sample_id: str, group: int, weights: dict[int, float]) -> None:
        measure_group(self._model, run, sample_id, group, weights)

    def intervene(self, run: Run, trials: Trials, group: int) -> None:
        intervene(self._model, run, trials, group)


def _verified(pinned: Pinned) -> Source:
    if (source := pinned.source.here()).fingerprint() != pinned.fingerprint:
        raise InputError(f"Its files of {source.name} are not those with which the audit began.")
    return source
