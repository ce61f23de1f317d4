"""What an actor holds: the model, loaded once as the plan says, and lent to each job."""

import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.engine.base import Engine
from saliency_ops.engine.decoder import load_decoder
from saliency_ops.engine.judge import Judge
from saliency_ops.engine.model import prepare
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.explainers.results import Explained
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import Spec, parse_spec, split_spec
from saliency_ops.explainers.student import Student
from saliency_ops.learning.saving import load_student
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.source import Source
from saliency_ops.problems.base import Example, Target
from saliency_ops.problems.texts import Texts
from saliency_ops.tasks.audit.items import Items, read_items
from saliency_ops.tasks.audit.nodes import Setup, check_store
from saliency_ops.tasks.audit.originals import unsealed
from saliency_ops.tasks.audit.resolved import Pinned, wording_of
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.students import School
from saliency_ops.tasks.store.store import REPAIR


class Worker:
    def __init__(self, setup: Setup) -> None:
        resolved, self._judge, self._key = setup.resolved, setup.resolved.judge, setup.key
        with _taking_part():
            check_store(setup.store, setup.store_id)
            source, decoder = _verified(resolved.model), resolved.decoder and _verified(resolved.decoder)
            for name, version in setup.versions.items():
                if (own := split_spec(name)[0].version) != version:
                    raise InputError(f"It has version {own} of {name}, and the driver {version}.")
        checkpoint = load_checkpoint(source)
        self.model = prepare(checkpoint, setup.precision, resolved.choices, setup.engine)
        if wording_of(self.model.problem, resolved.choices) != resolved.wording:
            raise RunError(f"The node {socket.gethostname()} words the prompt otherwise than the driver does.")
        self.head = self.model.problem.head
        self._student: Student | None = None
        self._students_owner: object = None
        self._loaded: dict[str, Student] = {}  # only the last
        if decoder:
            self.model.decoder = load_decoder(decoder, checkpoint, self.model.engine)

    @cached_property
    def judge(self) -> Judge | None:
        """Fetched, checked and loaded by the first job that needs it, since most workers never do."""
        if self._judge is None:
            return None
        with _taking_part():
            source = _verified(self._judge)
        return Judge(source, self.model.engine.device)

    @property
    def progress(self) -> int:
        return Engine.batch_count

    def read(self, run: Run, rows: Sequence[int], max_length: int | None = None) -> Items:
        """The rows at these ascending indexes. With `max_length`, texts are cut sooner than the run cuts them."""
        problem, inputs = self.model.problem, self.model.problem.inputs
        if max_length and isinstance(inputs, Texts):
            limit = min(inputs.max_length, max(max_length, 2 * inputs.least_length))  # a prompt takes its own room
            short = replace(inputs, max_length=limit, in_windows=False)
            problem = replace(problem, inputs=short)
        return read_items(problem, run, rows, unsealed(run, self._key))

    def outputs(self, items: Items, logits: Mapping[int, Sequence[float]]) -> dict[int, Floats]:
        """From their stored form. One with a row a position has lost those inside placeholders, and is made again."""
        merged = [row for row in logits if items[row].cover] if self.head.is_per_position else []
        again = (
            finite_outputs(self.model, [Variant(each) for each in map(items.examples.__getitem__, merged)])
            if merged
            else []
        )
        return {row: self.head.unflatten(each) for row, each in logits.items()} | dict(zip(merged, again, strict=True))

    def spec(self, explainer: str) -> Spec:
        (spec,) = parse_spec(explainer, self.model.engine.layer_count)
        return spec

    def take_student(self, run: Run) -> None:
        """The one that `explain` is to use. If the run's student is erased meanwhile, a worker that has it goes on."""
        path = school.student() if (school := School.of(run)) else None
        owner = school and school.paths
        if path or owner != self._students_owner:
            self._student, self._students_owner = self.load_student(run, path) if path else None, owner

    def load_student(self, run: Run, path: str) -> Student | None:
        """None if it has been erased."""
        if path not in self._loaded:
            try:
                self._loaded = {path: load_student(run.store.backend.read(path), self.model, run.store.url(path))}
            except FileNotFoundError:
                return None
            except InputError as error:
                raise RunError(f"{error} {REPAIR}") from error
        return self._loaded[path]

    def explain(
        self, examples: Sequence[Example], specs: Sequence[Spec], targets: Sequence[Target] | None, seed: int | str
    ) -> list[Explained]:
        """Without targets, it explains the predictions."""
        return explain(self.model, examples, specs, targets, seed, self._student)


@contextmanager
def _taking_part() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RunError(f"The node {socket.gethostname()} cannot take part. {error}") from error


def _verified(pinned: Pinned) -> Source:
    if (source := pinned.source.here()).fingerprint() != pinned.fingerprint:
        raise InputError(f"Its files of {source.name} are not those with which the audit began.")
    return source
