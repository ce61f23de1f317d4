"""A corpus, a store and the model, and the commands that a history is made of. All lie in the working directory."""

import json
import math
import random
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from weakref import WeakSet

import duckdb

from benchmarks.crashes.checks import Violation, check_bytes, check_views, look, require, text_of
from benchmarks.crashes.machine import Machine, Process
from benchmarks.crashes.model import Change, Model
from benchmarks.crashes.product import MODEL, STORE, Calendar, saliency
from saliency_ops.basics.errors import InputError, RunError

WINDOWS = ("2026-03-01", "2026-03-02")
CLASSES = ("red", "green", "blue")
_LETTERS = "mdthaxpfkbvzcegijlnoqrsuwy"  # of the files: late ones sort before, between and after the others
_SECRETS = ["zq" + "".join(letters) for letters in product("abcdefgh", repeat=3)]
_AUDIT = (
    *("logs/{date}-*.jsonl", f"--model={MODEL}", "--name=logs", "--explainer=grad-x-activation", "--idf=corpus"),
    *("--workers=0", "--precision=fp32", "--shard-size=3", "--judge=none"),
)
_PLAIN = ("--games=0", "--trials=0", "--no-report")
_REFUSALS = (InputError, RunError, OSError, duckdb.Error)


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    body: Callable[["World"], object]


@dataclass
class Tally:
    crashes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by command and kind of write point
    commands: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)  # those that failed beside an erasure or damage
    switch_count: int = 0

    def add(self, other: "Tally") -> None:
        self.crashes += other.crashes
        self.commands += other.commands
        self.refusals += other.refusals
        self.switch_count += other.switch_count


@dataclass
class State:
    """What a copy of the store needs beside it."""

    has_ids: bool  # or the audits have no --id, and a row's id is its file and number
    model: Model = field(default_factory=Model)
    files: dict[str, list[str]] = field(default_factory=dict)  # the corpus: each file's documents
    ids: dict[str, str] = field(default_factory=dict)  # of every document that it ever had
    is_damaged: bool = False


class World:
    def __init__(self, state: State, draw: random.Random) -> None:
        self.state, self.model, self.machine, self.tally = state, state.model, Machine(draw), Tally()
        self.unfinished: list[Command] = []
        self.auditing: list[str] = []  # windows

    @classmethod
    def new(cls, has_ids: bool, draw: random.Random) -> "World":
        for folder in (STORE, "logs"):
            shutil.rmtree(folder, ignore_errors=True)
        Path("logs").mkdir()
        return cls(State(has_ids), draw)

    def save(self, folder: str) -> State:
        shutil.rmtree(folder, ignore_errors=True)
        Path(folder).mkdir()
        if Path(STORE).exists():
            shutil.copytree(STORE, Path(folder, STORE))
        return deepcopy(self.state)

    @classmethod
    def restored(cls, folder: str, state: State, draw: random.Random) -> "World":
        shutil.rmtree(STORE, ignore_errors=True)
        shutil.copytree(folder, ".", dirs_exist_ok=True)
        for path in Path("logs").iterdir():
            if path.name not in state.files:
                path.unlink()
        world = cls(deepcopy(state), draw)
        for name in state.files:
            world._write(name)
        return world

    def documents(self, window: str) -> frozenset[str]:
        return frozenset(each for name, own in self.state.files.items() if name.startswith(window) for each in own)

    def shown(self) -> list[str]:
        now = self.model.now()
        return sorted(
            each for key in WINDOWS for each in self.documents(key) if self.model.is_surely_shown(key, each, now)
        )

    def arrive(self, window: str, row_count: int, name: str | None = None) -> None:
        """As a new file, or at the end of this one."""
        taken = {each.partition(":")[0] for each in self.state.ids.values()} | self.state.files.keys()
        name = name or next(each for letter in _LETTERS if (each := f"{window}-{letter}.jsonl") not in taken)
        rows = self.state.files.setdefault(name, [])
        for secret in _SECRETS[len(self.state.ids) :][:row_count]:
            rows.append(secret)
            self.state.ids[secret] = f"id-{secret}" if self.state.has_ids else f"{name}:{len(rows)}"
        self._write(name)
        self.machine.trace.append(f"{name} holds {rows}")
        if window in self.auditing:  # an audit that has begun may still find it
            change = self.model.windows[window].begin(self.documents(window), self.model.now())
            change.ordered = change.began

    def withdraw(self, name: str) -> None:
        del self.state.files[name]
        Path("logs", name).unlink()
        self.machine.trace.append(f"{name} is withdrawn")

    def damage(self, path: Path, is_lost: bool) -> None:
        data = path.read_bytes()
        path.unlink()
        if not is_lost:
            path.write_bytes(data[:-1] + b"?")
        self.state.is_damaged = True
        if "/labels/" in str(path):
            self.model.labels_damaged.update(dict.fromkeys(WINDOWS, math.inf))
        self.machine.trace.append(f"{path} is {'lost' if is_lost else 'damaged'}")

    def _write(self, name: str) -> None:
        rows = ({"id": f"id-{each}"} if self.state.has_ids else {} for each in self.state.files[name])
        lines = [
            json.dumps(row | {"text": text_of(each)}) for row, each in zip(rows, self.state.files[name], strict=True)
        ]
        path, text = Path("logs", name), "\n".join(lines) + "\n"
        if not (path.exists() and path.read_text() == text):
            path.write_text(text)

    def play(self, *commands: Command, shape: Callable[[Process], object] = lambda _: None) -> list[Process]:
        """One round: the commands side by side, each as `shape` has it crash and yield, and then the checks."""
        processes = [
            Process(f"{each.text} [{n}]", lambda each=each: each.body(self)) for n, each in enumerate(commands)
        ]
        for process in processes:
            shape(process)
        Calendar.turn()
        self.machine.trace.append("A round:")
        was_damaged, was_erasing = self.state.is_damaged, self.is_erasing()
        self.machine.run(processes)
        overlaps_erasure = len(commands) > 1 and (was_erasing or any(each.name == "forget" for each in commands))
        for command, process in zip(commands, processes, strict=True):
            meets_damage = was_damaged and (command.name != "verify" or len(commands) > 1)
            self._note(command, process, may_fail=overlaps_erasure or meets_damage)
        self.tally.switch_count = self.machine.switch_count
        self._check()
        return processes

    def settle(self) -> None:
        """Give each unfinished command again. Then nothing may be left to mend or erase."""
        self.machine.bury()
        if self.state.is_damaged:
            self.play(verify())
        while self.unfinished:
            self.play(self.unfinished[0])
        if self.is_erasing():  # beside a command that was still at work, an erasure is left for the next one
            self.play(verify())
        self.machine.run([process := Process("verify --dry-run", lambda: saliency("verify", "--dry-run"))])
        require(process.error is None, f"The store is not whole: {process.error}")

    def is_erasing(self) -> bool:
        return any(Path(STORE, "erasing").glob("*.json"))

    def _note(self, command: Command, process: Process, may_fail: bool) -> None:
        self.tally.commands[command.name] += 1
        self.unfinished = [each for each in self.unfinished if each.text != command.text]
        self.tally.crashes.update((command.name, str(point)) for point in process.crashes)
        if process.error:
            if not (may_fail and isinstance(process.error, _REFUSALS)):
                raise Violation(f"{process.name}: {process.error!r}")
            self.tally.refusals[command.name] += 1
        if (process.is_dead or process.error) and command.name != "query":
            self.unfinished.append(command)

    def _check(self) -> None:
        if not Path(STORE, "store.json").exists():
            return
        try:
            check_views(self.model, look(self.model), self.state.ids)
        except _REFUSALS as error:
            require(self.state.is_damaged, f"A query fails with no command at work: {error}")
        check_bytes(self.model)

    @contextmanager
    def making(self, changes: Sequence[Change]) -> Iterator[None]:
        """They are certain if the command ends well."""
        try:
            yield
            for change in changes:
                change.certain = min(change.certain, self.model.now())
        finally:
            for change in changes:
                change.ordered = min(change.ordered, self.model.now())


def audit(window: str, *options: str, late_rows: int = 0) -> Command:
    """With `late_rows`, a file arrives just before it starts."""
    arrived_in = WeakSet[World]()

    def body(world: World) -> None:
        if late_rows and world not in arrived_in:
            arrived_in.add(world)
            world.arrive(window, late_rows)
        change = world.model.windows[window].begin(world.documents(window), world.model.now())
        change.ordered = change.began  # of two audits, the one that reads the corpus later counts
        world.auditing.append(window)
        try:
            with world.making([change]):
                ids = ["--id=id"] if world.state.has_ids else []
                saliency("audit", *_AUDIT, f"--date={window}", *ids, *(options or _PLAIN))
        finally:
            world.auditing.remove(window)

    return Command("audit", " ".join(["audit", window, *options]), body)


def label(labels: dict[str, str]) -> Command:
    def body(world: World) -> None:
        now, ids, name = world.model.now(), world.state.ids, f"labels-{world.model.now()}.csv"
        Path(name).write_text("id,label\n" + "".join(f"{ids[each]},{value}\n" for each, value in labels.items()))
        with world.making([world.model.labels[each].begin(value, now) for each, value in labels.items()]):
            try:
                saliency("label", name, "--id=id", "--label=label", "--no-report")
            except InputError as error:
                if str(error) != "No document was labelled." or labels.keys() & set(world.shown()):
                    raise

    return Command("label", f"label {labels}", body)


def forget(secrets: Sequence[str]) -> Command:
    def body(world: World) -> None:
        name = f"ids-{world.model.now()}.txt"
        Path(name).write_text("\n".join(world.state.ids[each] for each in secrets))
        erasures = world.model.erasures
        if not (own := [each for each in erasures if each.value == frozenset(secrets)]):
            erasures += (own := [Change(frozenset(secrets), world.model.now())])
        with world.making(own):
            saliency("forget", f"--ids={name}", *(["--ahead"] if world.state.has_ids else []))

    return Command("forget", f"forget {' '.join(secrets)}", body)


def verify() -> Command:
    def body(world: World) -> None:
        has_lost_labels = math.inf in world.model.labels_damaged.values()
        try:
            saliency("verify", "--workers=0")
        except RunError:
            if not has_lost_labels:  # which it drops, and says so
                raise
            saliency("verify", "--workers=0")
        world.state.is_damaged = False
        if has_lost_labels:
            world.model.labels_damaged.update(dict.fromkeys(WINDOWS, world.model.now()))

    return Command("verify", "verify", body)


def prune(expires: bool = False) -> Command:
    options = ["--keep-tokens=1d"] if expires else []

    def body(world: World) -> None:
        world.model.has_expired |= expires
        saliency("prune", *options)

    return Command("prune", " ".join(["prune", *options]), body)


def query(by_script: bool = False) -> Command:
    def body(world: World) -> None:
        if Path(STORE, "views.sql").exists():
            check_views(world.model, look(world.model, by_script), world.state.ids)

    return Command("query", "views.sql" if by_script else "connect", body)
