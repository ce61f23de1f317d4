"""The situations that the sweeps start from. Each prepares a world, and returns the commands to give in it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.crashes.product import STORE
from benchmarks.crashes.world import WINDOWS, Command, World, audit, forget, label, prune, query, verify

FIRST, SECOND = WINDOWS
_EVERY_STAGE = ("--games=2", "--trials=50")  # and a report


def _audited(world: World, *options: str) -> list[str]:
    """Three tiny files, and two late labels."""
    for row_count in (1, 2, 1):
        world.arrive(FIRST, row_count)
    world.play(audit(FIRST, *options))
    world.play(label(dict.fromkeys(world.shown()[:2], "red")))
    return world.shown()


def _superseded(world: World, *options: str) -> list[str]:
    _audited(world)
    world.play(audit(FIRST, *options, late_rows=1))
    return world.shown()


def first_audit(world: World) -> Command:
    for row_count in (1, 2, 1):
        world.arrive(FIRST, row_count)
    return audit(FIRST)


def every_stage(world: World) -> Command:
    _audited(world)
    world.arrive(SECOND, 3)
    return audit(SECOND, *_EVERY_STAGE, "--no-report")


def late_data(world: World) -> Command:
    world.play(forget(_audited(world)[-1:]))
    world.arrive(FIRST, 1, f"{FIRST}-t.jsonl")
    world.arrive(FIRST, 1)
    return audit(FIRST)


def revival(world: World) -> Command:
    """The late file goes again, so a run that has been retired takes its place back."""
    world.play(label({_superseded(world)[0]: "blue"}))
    world.play(prune())
    world.withdraw([*world.state.files][-1])
    return audit(FIRST)


def labelling(world: World) -> Command:
    _audited(world)
    world.play(audit(SECOND, late_rows=2))
    return label(dict.fromkeys(world.shown()[1:], "green"))


def forgetting(world: World) -> Command:
    return forget(_superseded(world, "--games=0", "--trials=0")[1:2])


def repair(world: World, pattern: str) -> Command:
    _superseded(world)
    world.play(label({world.shown()[0]: "blue"}))
    world.damage(max(Path(STORE).glob(pattern), key=lambda path: path.stat().st_mtime), is_lost=False)
    return verify()


def retiring(world: World) -> Command:
    _superseded(world)
    return prune(expires=True)


def deleting(world: World) -> Command:
    world.play(retiring(world))
    return prune()


def _older_and_newer(world: World) -> list[Command]:
    _audited(world)
    return [audit(FIRST, late_rows=1), audit(FIRST, late_rows=1)]


def _late_data_and_label(world: World) -> list[Command]:
    return [audit(FIRST, late_rows=1), label(dict.fromkeys(_audited(world)[1:3], "blue"))]


def _late_data_and_forget(world: World) -> list[Command]:
    secrets = _audited(world)[1:2]
    world.arrive(FIRST, 1, f"{FIRST}-d.jsonl")
    return [audit(FIRST), forget(secrets)]


def _audit_again_and_forget(world: World) -> list[Command]:
    return [audit(FIRST, "--games=2", "--trials=0", "--no-report"), forget(_audited(world)[1:2])]


def _two_forgets(world: World) -> list[Command]:
    return [forget([each]) for each in _audited(world)[:2]]


def _label_and_forget(world: World) -> list[Command]:
    secrets = _audited(world)
    return [label(dict.fromkeys(secrets[1:3], "blue")), forget(secrets[1:2])]


def _repair_and_forget(world: World) -> list[Command]:
    secrets = _audited(world)
    world.damage(min(Path(STORE).glob("runs/*/documents/*.parquet")), is_lost=False)
    return [verify(), forget(secrets[1:2])]


def _retiring_and_revival(world: World) -> list[Command]:
    _superseded(world)
    world.withdraw([*world.state.files][-1])
    return [prune(), audit(FIRST)]


def _deleting_and_revival(world: World) -> list[Command]:
    return [prune(), revival(world)]


def _query_and(world: World, case: Callable[[World], Command]) -> list[Command]:
    return [query(), case(world)]


def _alone(world: World, case: Callable[[World], Command]) -> list[Command]:
    return [case(world)]


def _reversed(world: World, case: Callable[[World], list[Command]]) -> list[Command]:
    return case(world)[::-1]


_DAMAGED = {
    "documents": "runs/*/documents/*.parquet",
    "part": "corpus/*.parquet",
    "labels": "runs/*/labels/*.parquet",
    "manifest": "manifests/*/*.json",
    "log": "log/*/*/*.json",
}
_SINGLE = (first_audit, every_stage, late_data, revival, labelling, forgetting, retiring, deleting)
CASES: dict[str, Callable[[World], list[Command]]] = {
    **{case.__name__: partial(_alone, case=case) for case in _SINGLE},
    **{f"repair_{name}": partial(_alone, case=partial(repair, pattern=each)) for name, each in _DAMAGED.items()},
    "audit_in_audit": _older_and_newer,
    "label_in_audit": _late_data_and_label,
    "audit_in_label": partial(_reversed, case=_late_data_and_label),
    "forget_in_audit": _late_data_and_forget,
    "audit_in_forget": partial(_reversed, case=_late_data_and_forget),
    "forget_in_second_audit": _audit_again_and_forget,
    "forget_in_forget": _two_forgets,
    "forget_in_label": _label_and_forget,
    "label_in_forget": partial(_reversed, case=_label_and_forget),
    "forget_in_repair": _repair_and_forget,
    "audit_in_retiring": _retiring_and_revival,
    "audit_in_deleting": _deleting_and_revival,
    "audit_in_query": partial(_query_and, case=late_data),
    "forget_in_query": partial(_query_and, case=forgetting),
}
