"""A history that is drawn from a seed: rounds of up to three commands, which crash and interleave."""

import random
from pathlib import Path

from benchmarks.crashes.machine import AFTER, BEFORE, MIDWAY, Point, Process
from benchmarks.crashes.product import STORE
from benchmarks.crashes.world import CLASSES, WINDOWS, Command, World, audit, forget, label, prune, query, verify

_ROUNDS = 7
_COMMANDS = {"audit": 3, "late data": 3, "label": 4, "forget": 3, "verify": 1, "prune": 3, "query": 2}
_DAMAGED = ("runs/*/documents/**/*.parquet", "runs/*/results/**/*.parquet", "runs/*/labels/**/*.parquet")


def live(world: World, draw: random.Random) -> None:
    for _ in range(draw.randint(1, 3)):
        world.arrive(WINDOWS[0], draw.randint(1, 2))
    world.arrive(WINDOWS[0], 2)
    world.play(audit(WINDOWS[0]))
    for _ in range(_ROUNDS):
        _between_rounds(world, draw)
        commands = [_command(world, draw) for _ in range(draw.choice([1, 2, 2, 3, 3]))]
        world.play(*commands, shape=lambda process: _shape(process, draw))
    world.settle()


def _between_rounds(world: World, draw: random.Random) -> None:
    names, chance = [name for name in world.state.files if name.startswith(WINDOWS[0])], draw.random()
    if draw.random() < 0.5:
        world.machine.bury()
    if world.state.is_damaged:
        return
    if chance < 0.1:
        world.arrive(WINDOWS[0], 1, draw.choice(names))
    elif chance < 0.25 and len(names) > 1:
        world.withdraw(names[-1])
    elif chance > 0.93:
        files = sorted(Path(STORE).glob(draw.choice(_DAMAGED)), key=lambda path: path.stat().st_mtime)
        if files:
            world.damage(draw.choice(files[-4:]), is_lost=draw.random() < 0.5)


def _command(world: World, draw: random.Random) -> Command:
    (name,) = draw.choices(list(_COMMANDS), list(_COMMANDS.values()))
    window, shown = WINDOWS[draw.random() < 0.15], world.shown()
    if world.state.is_damaged and draw.random() < 0.5:
        return verify()
    if world.unfinished and draw.random() < 0.25:
        return draw.choice(world.unfinished)
    if name in ("audit", "late data"):
        return audit(window, late_rows=int(name == "late data" or not world.documents(window)))
    if name == "label" and shown:
        return label({each: draw.choice(CLASSES) for each in draw.sample(shown[:3], min(2, len(shown)))})
    if name == "forget" and len(shown) > 2:
        return forget(draw.sample(shown, draw.choice([1, 1, 2])))
    if name == "prune":
        return prune(expires=draw.random() < 0.15)
    return verify() if name == "verify" else query(by_script=draw.random() < 0.3)


def _shape(process: Process, draw: random.Random) -> None:
    """Some never yield, so that a whole command fits between two steps of another."""
    crashing, yielding = draw.choice([0, 0.1, 0.15, 0.2]), draw.choice([0, 0.05, 0.15])

    def chance(rate: float, point: Point | None) -> bool:
        if point is None:
            return draw.random() < rate * (1 if process.name.startswith(("connect", "views")) else 0.1)
        return draw.random() < rate * (3 if point.commits else 1)

    process.is_remote, process.restarts = draw.random() < 0.3, draw.choice([0, 3, 6, 6])
    process.crashes_at = lambda point: draw.choice([BEFORE, MIDWAY, AFTER]) if chance(crashing, point) else None
    process.loses_answer = lambda: process.is_remote and draw.random() < 0.15
    process.yields_at = lambda point: chance(yielding, point)
