"""What a worker is to load, and whether a cluster's nodes can, found out before any work is sent there."""

from concurrent.futures import wait
from dataclasses import dataclass, field, replace
from importlib.metadata import version

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.models.source import Source
from saliency_ops.tasks.audit.originals import process_key
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.pool.nodes import Shape, live_nodes, on_node
from saliency_ops.tasks.runtime import notice, turn_off_telemetry, waiting
from saliency_ops.tasks.store import Store, paths

_SECONDS_TO_ANSWER = 120
_SECONDS_TO_PLACE = 900


@dataclass(frozen=True)
class Setup:
    """It is equal for all the windows of a backfill, and so their workers stay warm."""

    resolved: Resolved
    precision: str
    engine: str
    versions: dict[str, int]  # of the driver's explainers
    # What a node must see as its worker starts. A pool serves only one store, so these tell no setups apart.
    store: Store | None = field(default=None, compare=False)
    store_id: str | None = field(default=None, compare=False)
    key: bytes = field(default_factory=process_key, repr=False)  # opens the real texts in a redacted run's jobs

    @classmethod
    def of(cls, run: Run) -> "Setup":
        store = Store.at(str(run.store))  # the plain one, also in a repair
        planned = replace(cls.foreseen(run.resolved), precision=run.plan.precision, engine=run.plan.engine)
        return replace(planned, store=store, store_id=store.marker().get("id"))

    @classmethod
    def foreseen(cls, resolved: Resolved) -> "Setup":
        """That of a new run, for workers on the driver's own machine, before there is a plan or even a store."""
        from saliency_ops.explainers.specs import split_spec

        versions = {each.name: split_spec(each.name)[0].version for each in resolved.explainers}
        resolved = resolved.model_copy(update={"served": None})  # each window has its own, and no worker needs it
        return cls(resolved, resolved.precision, resolved.engine, versions)


def check_cluster(shape: Shape, store: Store, resolved: Resolved, precision: str) -> Resolved:
    """Returns the settings as the workers' hardware resolves them."""
    with waiting("Checking the cluster"):
        _check_nodes(shape, store, resolved)
        return on_workers_hardware(shape, resolved, precision)


def _check_nodes(shape: Shape, store: Store, resolved: Resolved) -> None:
    """A node that is lost meanwhile is passed over, and one that joins later is checked as its worker starts."""
    sources = [each.source for each in (resolved.model, resolved.judge) if each]
    facts = store, store.marker().get("id"), version("saliency-ops"), sources
    hosts = {node["NodeID"]: node["NodeManagerHostname"] for node in live_nodes() if shape.room_on(node)}
    calls = {on_node(node, _look, *facts).future(): host for node, host in hosts.items()}
    for call in wait(calls, _SECONDS_TO_ANSWER).done:
        if cause := getattr(call.exception(), "cause", None):
            problem = first_line(cause) if isinstance(cause, InputError | OSError) else _without_package(cause)
            raise InputError(f"The node {calls[call]} cannot take part. {problem}")


def on_workers_hardware(shape: Shape, resolved: Resolved, asked: str) -> Resolved:
    """The driver's own machine may have no GPU."""
    import ray

    call = ray.remote(_hardware).options(**shape.resources()).remote(asked, shape.variables).future()
    try:
        precision, has_gpu = call.result(_SECONDS_TO_PLACE)
    except TimeoutError:
        raise RunError(f"The cluster has had no room for {shape} for {_SECONDS_TO_PLACE} seconds.") from None
    except ray.exceptions.RayError as error:
        raise RunError(f"A worker could not start: {first_line(getattr(error, 'cause', None) or error)}") from error
    if shape.gpus and not has_gpu:
        notice(
            "The workers hold GPUs that their torch does not see, and run on the CPU. Install torch's CUDA build on the"
            " nodes, or pass --gpus-per-worker 0."
        )
    return resolved.model_copy(update={"precision": precision, "gpu_count": int(has_gpu)})


def check_store(store: Store | None, store_id: str | None) -> None:
    if store and (not store.exists() or store.marker().get("id") != store_id):
        raise InputError(
            f"It does not see the store {store}. Use a bucket's URL, or a folder that every node has mounted there."
        )


def _look(store: Store, store_id: str | None, release: str, models: list[Source]) -> None:
    turn_off_telemetry()
    if (own := version("saliency-ops")) != release:
        raise InputError(f"It has saliency-ops {own}, and this machine {release}.")
    check_store(store, store_id)
    store.publish_text(probe := paths.temporary(paths.ATTEMPTS), "")
    store.delete([probe])
    for each in (each for model in models for each in (model, model.base, model.tokenizer) if each):
        if each.function:
            each.here()
        elif each.is_local and not each.folder.is_dir():
            raise InputError(
                f"It does not see the model {each.folder}. Use a bucket's URL, the Hub, or a folder on every node."
            )


def _hardware(asked: str, variables: dict[str, str]) -> tuple[str, bool]:
    """A worker's precision, and whether it computes on a GPU."""
    from saliency_ops.tasks.runtime.processes import environment

    with environment(variables):
        from saliency_ops.engine.hardware import best_device, resolve_precision

        device = best_device()
        return resolve_precision(asked, device), device.type == "cuda"


def _without_package(cause: BaseException) -> str:
    return f"Install the same saliency-ops on every node: {str(cause).strip().splitlines()[-1]}"
