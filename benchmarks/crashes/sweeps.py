"""Go through a command's points in turn: crash it there, or hold it there while a second command runs."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from benchmarks.crashes.cases import CASES
from benchmarks.crashes.machine import AFTER, MIDWAY, Point, Process
from benchmarks.crashes.world import Command, World


def sweep(name: str, has_ids: bool) -> Iterator[tuple[World, Callable[[], object]]]:
    """The preparation, and then a history for each point, on a copy of the prepared store."""
    world, commands = World.new(has_ids, draw := random.Random(0)), list[Command]()
    yield world, lambda: commands.extend(CASES[name](world))
    state, before = world.save("saved"), [line for line in world.machine.trace if not line.startswith("    ")]
    is_pair_of_writers = len(commands) > 1 and commands[0].name != "query"
    for number in count():
        for crashes in (False, True) if is_pair_of_writers else (len(commands) == 1,):
            world = World.restored("saved", state, draw)
            world.machine.trace += before
            yield world, partial(_play, world, commands, number, crashes)
            if not (world.tally.crashes or world.tally.switch_count):  # the command has no more points
                return


def _play(world: World, commands: list[Command], number: int, crashes: bool) -> None:
    def shape(process: Process) -> None:
        if len(commands) == 1:
            points = count()
            process.crashes_at = lambda _: MIDWAY if next(points) == number else None
        elif process.name.endswith("[0]"):
            _hold(process, number, crashes, at_reads=commands[0].name == "query")

    world.play(*commands, shape=shape)
    world.settle()


def _hold(process: Process, number: int, crashes: bool, at_reads: bool) -> None:
    """Before its first write, or one of each kind that commits. What it then writes was worked out too early."""
    kinds, reads, is_held = list[str](), count(), False

    def yields_at(point: Point | None) -> bool:
        nonlocal is_held
        if point is None:
            return at_reads and next(reads) == number
        is_held = False
        if not kinds or (point.commits and str(point) not in kinds):
            is_held = len(kinds) == number
            kinds.append(str(point))
        return is_held

    process.yields_at, process.crashes_at = yields_at, lambda _: AFTER if crashes and is_held else None
