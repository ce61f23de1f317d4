"""Explain texts and images in this process, with no Ray, Prefect or store."""

import os
import warnings
from collections.abc import Iterable, Mapping
from copy import deepcopy
from numbers import Real
from pathlib import Path
from typing import Any, Self

from PIL import Image

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.basics.names import by_name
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
from saliency_ops.models.checkpoint import Kind, adopt_checkpoint, load_checkpoint
from saliency_ops.models.choices import EVERY_CLASS, Choices
from saliency_ops.models.locating import locate
from saliency_ops.problems.base import Example
from saliency_ops.problems.images import Images
from saliency_ops.problems.pictures import Picture, open_image
from saliency_ops.problems.texts import Texts
from saliency_ops.rendering.explanation import Explanation

Input = str | tuple[str, str] | Picture

_LONGEST_NAME = 200  # characters of a path in an error. A long text may have been passed in its place


class Explainer:
    """A model and the explainers to run on it.

    `model` is a Hub NAME or NAME@REVISION, a folder, a PEFT adapter, or a loaded transformers or PEFT model, which is
    copied and left as it was. `student` is a file that `save` or an audit wrote for the explainer `learned`. The other
    arguments are those of `saliency explain`.
    """

    def __init__(
        self,
        model: Any,
        explainers: Iterable[str] | None = None,
        precision: str = "fp32",
        *,
        tokenizer: Any | None = None,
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
        self._learns, self._was_fitted = LEARNED in names, student is not None
        if student is not None and not self._learns:
            raise InputError(f"A student serves the explainer {LEARNED}, which is not among the explainers.")
        saved = None if student is None else _read(student)
        if not isinstance(model, str | os.PathLike):
            checkpoint = adopt_checkpoint(model, tokenizer)
        else:
            is_named = isinstance(tokenizer, str | os.PathLike)
            place = str(tokenizer) if is_named else None
            source = locate(os.fspath(model), allow_pickle, runs_code=allow_remote_code, tokenizer=place)
            checkpoint = load_checkpoint(source, None if is_named else deepcopy(tokenizer))
        self._model = prepare(checkpoint, precision, Choices(max_length, long, head, _thresholds(threshold)), engine)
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
        filled = [each for each in _rows(texts) if not (isinstance(each, str) and not each.strip())]
        outcome = learn(self._model, self._encode(filled), self._seed)
        self._student, self.exam, self._was_fitted = outcome.student, outcome.grade, True
        if outcome.student is None:
            warnings.warn(f"{TEACHER} runs in place of {LEARNED}: {outcome.grade}.", stacklevel=2)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted student as a safetensors file, for `Explainer(model, student=path)`."""
        if self._student is None:
            cause = f"The last one failed: {self.exam}." if self.exam else "Call `fit` first."
            raise InputError(f"There is no student to save. {cause}")
        Path(path).expanduser().write_bytes(student_bytes(self._student, self._model))

    def explain(self, texts: Iterable[Input], target: str | None = None) -> list[Explanation]:
        """One explanation per text, pair or image, in order, of the class named by `target` or else the likeliest."""
        model, specs, examples = self._model, list(dict.fromkeys(self._specs.values())), self._encode(_rows(texts))
        if self._learns and not self._was_fitted:
            warnings.warn(f"{LEARNED} has no student, so its slower teacher {TEACHER} runs in its place.", stacklevel=2)
        if target is None:
            results = explain(model, examples, specs, None, self._seed, self._student)
        else:
            outputs = finite_outputs(model, [Variant(example) for example in examples])
            name = by_name(str(target), self.classes) or target
            targets = [model.problem.head.target(name, *each) for each in zip(examples, outputs, strict=True)]
            results = explain(model, examples, specs, targets, self._seed, self._student)
            for result, each in zip(results, outputs, strict=True):
                result.outputs = each
        for index, result in enumerate(results):
            if not result.is_finite():
                raise RunError(
                    f"The model's outputs or an explainer's scores for text {index} are not finite, even in fp32."
                )
        return [self._describe(*each) for each in zip(examples, map(Explained.copy, results), strict=True)]

    def _encode(self, rows: list[Any]) -> list[Example]:
        return self._encode_images(rows) if self._model.checkpoint.kind is Kind.IMAGES else self._encode_texts(rows)

    def _encode_images(self, rows: list[Any]) -> list[Example]:
        examples = []
        for index, row in enumerate(rows):
            if isinstance(row, tuple):
                raise InputError(f"{self._model.checkpoint.name} reads one image at a time, and takes no pair.")
            if not isinstance(row, str | bytes | os.PathLike | Image.Image):
                raise InputError(f"Image {index} is {type(row).__name__}, not a path, bytes or a Pillow image.")
            try:
                examples += self._model.problem.encode([open_image(row)])
            except InputError as error:
                name = os.fspath(row) if isinstance(row, str | os.PathLike) else f"image {index}"
                raise InputError(
                    f"{self._model.checkpoint.name} cannot read {name[:_LONGEST_NAME]}: {error}."
                ) from error
        return examples

    def _encode_texts(self, rows: list[Any]) -> list[Example]:
        is_pair = [isinstance(row, tuple | list) and len(row) == 2 for row in rows]
        if any(is_pair) and not all(is_pair):
            raise InputError(f"Text {is_pair.index(False)} is not a pair, though others are. Explain them apart.")
        if self._model.checkpoint.kind is Kind.ANSWERS and not all(is_pair):
            raise InputError(f"{self._model.checkpoint.name} answers questions: give it (question, context) pairs.")
        for index, row in enumerate(rows):
            for text in row if is_pair[index] else [row]:
                _check_text(index, text)
        examples = self._model.problem.encode(rows)
        for index, example in enumerate(examples):
            if not example.has_content:
                raise InputError(f"Text {index} is empty: it has no tokens to explain.")
        return examples

    def _describe(self, example: Example, result: Explained) -> Explanation:
        inputs = self._model.problem.inputs
        assert result.outputs is not None
        prediction = self._model.problem.head.describe(example, result.outputs)
        text, text_pair, *_ = *example.texts, None, None
        return Explanation(
            text=text,
            text_pair=text_pair,
            predicted=prediction.text,
            predicted_classes=prediction.classes,
            probability=prediction.probability,
            value=prediction.value,
            answer_span=prediction.span,
            logits=result.outputs,
            target=result.target.name,
            tokens=inputs.tokens(example),
            segments=[] if example.segments is None else example.segments.tolist(),
            offsets=[] if example.offsets is None else [(start, end) for start, end in example.offsets.tolist()],
            scores={key: result.scores[spec] for key, spec in self._specs.items()},
            is_truncated=example.is_truncated,
            read_spans=inputs.read_spans(example) if isinstance(inputs, Texts) else [],
            image=inputs.picture(example) if isinstance(inputs, Images) else None,
            _patch_grid=example.patch_grid,
            _words=inputs.words(example),
            layers={key: result.layers[spec] for key, spec in self._specs.items() if spec in result.layers},
            diagnostics={
                key: result.diagnostics[spec] for key, spec in self._specs.items() if spec in result.diagnostics
            },
        )


def _rows(texts: Iterable[Input]) -> list[Any]:
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # iterating would give the columns' names
        raise InputError(f"Pass the texts themselves, such as one column, and not a {type(texts).__name__}.")
    return [texts] if isinstance(texts, str | bytes | os.PathLike | Image.Image) else list(texts)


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


def _check_text(index: int, text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"Text {index} is {type(text).__name__}, not a string.")
    if not text.strip():
        raise InputError(f"Text {index} is empty: it has no tokens to explain.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"Text {index} is not valid Unicode: {error.reason}.") from None
