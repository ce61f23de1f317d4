"""`Explainer`: a model, its explainers, and the student of `learned`."""

import os
import warnings
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self, SupportsIndex, overload

import numpy as np

from saliency_ops.api.inputs import encode, index_of, rows_of, target_names
from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.engine.hardware import slow_precision_notices
from saliency_ops.engine.model import prepare
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.explainers.learned import LEARNED, TEACHER
from saliency_ops.explainers.rehearsal import rehearse
from saliency_ops.explainers.results import Explained
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.selection import select_explainers
from saliency_ops.explainers.specs import Spec, parse_spec, split_spec
from saliency_ops.learning.course import learn
from saliency_ops.learning.grade import Grade
from saliency_ops.learning.saving import load_student, student_bytes
from saliency_ops.models.adopting import adopt_checkpoint, with_pipeline_choices
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.choices import EVERY_CLASS, RUNNER_UP, Choices
from saliency_ops.models.locating import locate
from saliency_ops.problems.base import Example, Target
from saliency_ops.problems.entities import Entities
from saliency_ops.problems.images import Images
from saliency_ops.problems.pictures import Picture
from saliency_ops.problems.texts import Texts
from saliency_ops.rendering.explanation import EVERY_ENTITY, Explanation
from saliency_ops.rendering.explanations import Explanations

Input = str | tuple[str, str] | Picture
Class = str | SupportsIndex | None


class Explainer:
    """A model and the explainers to run on it.

    `model` is a Hub NAME or NAME@REVISION, a folder, a PEFT adapter or MODULE:FUNCTION. Or it is a loaded model or
    pipeline, which is copied and left as it was, or a function from texts to probabilities. `student` is a file that
    `save` or an audit wrote for the explainer `learned`. `foil` is "runner-up" or a class to explain each target
    against. `classes` is `--class`, and the other arguments are those of `saliency explain`.
    """

    def __init__(
        self,
        model: Any,
        explainers: Iterable[str] | None = None,
        precision: str = "fp32",
        *,
        tokenizer: Any | None = None,
        classes: Iterable[str] = (),
        prompt: str | None = None,
        foil: str | None = None,
        decoder: str | os.PathLike[str] | None = None,
        student: str | os.PathLike[str] | None = None,
        max_length: int | None = None,
        long: str = "truncate",
        head: str = "auto",
        threshold: float | Mapping[str, float] | None = None,
        engine: str = "auto",
        seed: int = 0,
        allow_pickle: bool = False,
        allow_remote_code: bool = False,
    ) -> None:
        if isinstance(explainers, str):
            explainers = [explainers]
        asked = None if explainers is None else list(explainers)
        asked = [LEARNED] if asked is None and student is not None else asked
        names = [split_spec(text)[0].name for text in asked or []]  # a misspelt one is refused before the model loads
        self._learns = LEARNED in names
        if student is not None and not self._learns:
            raise InputError(f"A student serves the explainer {LEARNED}, which is not among the explainers.")
        if not isinstance(foil, str | None):
            raise InputError(f"foil= takes {RUNNER_UP!r} or the name of a class, not {foil!r}.")
        saved = None if student is None else _read(student)
        if not isinstance(model, str | os.PathLike):
            checkpoint = adopt_checkpoint(model, tokenizer)
        else:
            is_named = isinstance(tokenizer, str | os.PathLike)
            place = str(tokenizer) if is_named else None
            source = locate(os.fspath(model), allow_pickle, runs_code=allow_remote_code, tokenizer=place)
            checkpoint = load_checkpoint(source, None if is_named else deepcopy(tokenizer))
        class_names = tuple(map(str, rows_of(classes)))
        chosen = Choices(max_length, long, head, _thresholds(threshold), class_names, prompt, foil)
        self._model = prepare(checkpoint, precision, with_pipeline_choices(model, chosen), engine)
        self._seed = seed
        self._specs: dict[str, Spec] = {}
        named = None if decoder is None else os.fspath(decoder)
        for text in select_explainers(self._model, asked, named, allow_pickle):
            specs = parse_spec(text, self._model.engine.layer_count)
            self._specs |= {text: specs[0]} if len(specs) == 1 else {str(spec): spec for spec in specs}
        rehearse(self._model, list(dict.fromkeys(self._specs.values())), plays_games=False)
        self._student = None if saved is None else load_student(saved, self._model, str(student))
        self.exam: Grade | None = None  # how the last `fit` went
        for notice in self._model.notices + slow_precision_notices(self._model.precision, self._model.engine.device):
            warnings.warn(notice, stacklevel=2)

    @property
    def classes(self) -> tuple[str, ...]:
        return self._model.problem.head.target_names

    def fit(self, texts: Iterable[Input]) -> Self:
        """Teach `learned` on a sample of these texts or pairs, and check it against its teacher on others.

        If two students in turn fall too far behind, it warns, and the teacher goes on explaining every text.
        """
        if not self._learns:
            raise InputError(f"Only the explainer {LEARNED} is fitted. Pass explainers=[{LEARNED!r}].")
        examples = encode(self._model, rows_of(texts), skip_missing=True)
        outcome = learn(self._model, list(examples.values()), self._seed)
        self._student, self.exam = outcome.student, outcome.grade
        if outcome.student is None:
            warnings.warn(f"{TEACHER} runs in place of {LEARNED}: {outcome.grade}.", stacklevel=2)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted student as a safetensors file, for `Explainer(model, student=path)`."""
        if self._student is None:
            cause = f"The last one failed: {self.exam}." if self.exam else "Call `fit` first."
            raise InputError(f"There is no student to save. {cause}")
        Path(path).expanduser().write_bytes(student_bytes(self._student, self._model))

    @overload
    def explain(
        self, texts: Iterable[Input], target: Class | Iterable[Class] = None, *, skip_missing: Literal[False] = False
    ) -> Explanations[Explanation]: ...

    @overload
    def explain(
        self, texts: Iterable[Any], target: Class | Iterable[Class] = None, *, skip_missing: bool
    ) -> Explanations[Explanation | None]: ...

    def explain(self, texts: Iterable[Any], target: object = None, *, skip_missing: bool = False) -> Explanations[Any]:
        """One explanation per text, pair or image, in order.

        `target` is a class's name or index, or has one for each text; None stands for the likeliest. With
        `skip_missing`, a text that is missing or empty gets None, and is no error.

        Of a token classifier, each explanation lists its `entities`, and `target` keeps those of one class.
        """
        rows, index = rows_of(texts), index_of(texts)
        names = target_names(target, len(rows), self.classes)
        if index is not None and (other := index_of(target)) is not None and not index.equals(other):
            raise InputError("The texts and the targets have different indexes. Align them, or pass lists.")
        examples = encode(self._model, rows, skip_missing)
        if self._learns and self._student is None and self.exam is None:
            warnings.warn(f"{LEARNED} has no student, so its slower teacher {TEACHER} runs in its place.", stacklevel=2)
        if isinstance(head := self._model.problem.head, Entities):
            found = self._of_entities(head, examples, names)
        else:
            results = self._explain(list(examples.values()), [names[place] for place in examples])
            found = {
                place: self._describe(example, _finite(result, place))
                for (place, example), result in zip(examples.items(), results, strict=True)
            }
        return Explanations(map(found.get, range(len(rows))), index)

    def _of_entities(
        self, head: Entities, examples: dict[int, Example], names: list[str | None]
    ) -> dict[int, Explanation]:
        """A text's own scores are the sums of its entities'."""
        model, specs = self._model, list(dict.fromkeys(self._specs.values()))
        outputs = dict(zip(examples, finite_outputs(model, list(map(Variant, examples.values()))), strict=True))
        targets = {
            place: [each for each in head.found(example, outputs[place]) if names[place] in (None, each.name)]
            for place, example in examples.items()
        }
        asked = [(examples[place], target) for place, own in targets.items() for target in own]
        results = iter(explain(model, [each for each, _ in asked], specs, [each for _, each in asked], self._seed))
        found = {}
        for place, example in examples.items():
            own = [_finite(each, place) for each in islice(results, len(targets[place]))]
            sums = {
                spec: sum((each.scores[spec] for each in own), np.zeros(len(example), np.float32)) for spec in specs
            }
            summed = Explained(Target(names[place] or EVERY_ENTITY, ()), outputs[place], sums)
            whole, entities = self._describe(example, _finite(summed, place)), []
            predicted = head.describe(example, outputs[place]).entities or []
            for target, result in zip(targets[place], own, strict=True):
                entities.append(
                    replace(
                        whole,
                        predicted=target.name,
                        predicted_classes=[target.name],
                        probability=predicted[target.number].probability,
                        probabilities={},
                        target=target.name,
                        entity=target.number,
                        span=target.span,
                        **self._scores(result),
                    )
                )
            found[place] = replace(whole, entities=entities)
        return found

    def _explain(self, examples: list[Example], names: list[str | None]) -> list[Explained]:
        model, specs, head = self._model, list(dict.fromkeys(self._specs.values())), self._model.problem.head
        if not any(names):
            return explain(model, examples, specs, None, self._seed, self._student)
        outputs = finite_outputs(model, [Variant(example) for example in examples])
        targets = [
            head.contrasted(head.target(name, example, each) if name else head.predict(example, each), each)
            for name, example, each in zip(names, examples, outputs, strict=True)
        ]
        results = explain(model, examples, specs, targets, self._seed, self._student)
        for result, each in zip(results, outputs, strict=True):
            result.outputs = each
        return results

    def _describe(self, example: Example, result: Explained) -> Explanation:
        inputs, head = self._model.problem.inputs, self._model.problem.head
        assert result.outputs is not None
        prediction = head.describe(example, result.outputs)
        text, text_pair, *_ = *example.texts, None, None
        return Explanation(
            text=text,
            text_pair=text_pair,
            predicted=prediction.text,
            predicted_classes=prediction.classes,
            probability=prediction.probability,
            probabilities=dict(zip(head.classes, prediction.probabilities or [], strict=False)),
            value=prediction.value,
            answer_span=prediction.span,
            logits=result.outputs,
            target=result.target.name,
            foil=result.target.foil,
            tokens=inputs.tokens(example),
            segments=[] if example.segments is None else example.segments.tolist(),
            offsets=[] if example.offsets is None else [(start, end) for start, end in example.offsets.tolist()],
            is_truncated=example.is_truncated,
            read_spans=inputs.read_spans(example) if isinstance(inputs, Texts) else [],
            image=inputs.picture(example) if isinstance(inputs, Images) else None,
            _patch_grid=example.patch_grid,
            _words=inputs.words(example),
            **self._scores(result),
        )

    def _scores(self, result: Explained) -> dict[str, Any]:
        """The fields of an `Explanation` that go by the explainers' names."""
        fields: dict[str, Mapping[Spec, Any]] = {
            "scores": result.scores,
            "layers": result.layers,
            "diagnostics": result.diagnostics,
        }
        specs = self._specs.items()
        return {name: {key: own[spec] for key, spec in specs if spec in own} for name, own in fields.items()}


def _finite(result: Explained, place: int) -> Explained:
    if not result.is_finite():
        raise RunError(f"The model's outputs or an explainer's scores for text {place} are not finite, even in fp32.")
    return result.copy()


def _read(student: object) -> bytes:
    if not isinstance(student, str | os.PathLike):
        raise InputError(f"student= takes the path of a saved student, not a {type(student).__name__}.")
    try:
        return Path(student).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"The student {student} cannot be read: {error.strerror}.") from None


def _thresholds(threshold: object) -> dict[str, float]:
    if threshold is None:
        return {}
    given: Mapping[Any, Any] = threshold if isinstance(threshold, Mapping) else {EVERY_CLASS: threshold}
    if not all(isinstance(name, str) and isinstance(value, Real) for name, value in given.items()):
        raise InputError(f"threshold= must be a number, or a dict of numbers by class name, not {threshold!r}.")
    return {name: float(value) for name, value in given.items()}
