"""Explain texts in this process, with no Ray, Prefect or store."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from saliency_ops.errors import InputError, RunError
from saliency_ops.explainers.run import Explained, explain, rehearse
from saliency_ops.explainers.specs import Spec, parse_spec, split_spec
from saliency_ops.explanation import Explanation
from saliency_ops.models.checkpoint import adopt_checkpoint, load_checkpoint
from saliency_ops.models.decoder import find_decoder
from saliency_ops.models.model import prepare, slow_precision_notices
from saliency_ops.models.source import locate
from saliency_ops.problems.base import Example


class Explainer:
    """A classifier and the explainers to run on it.

    `model` is a Hub name, a folder, a PEFT adapter, or a loaded transformers or PEFT model, which is copied and left
    as it was. The other arguments are those of `saliency explain`.
    """

    def __init__(
        self,
        model: Any,
        explainers: Iterable[str] = ("decoded-gradcam", "gates"),
        precision: str = "auto",
        *,
        tokenizer: Any | None = None,
        decoder: str | os.PathLike[str] | None = None,
        max_length: int | None = None,
        engine: str = "auto",
        seed: int = 0,
        allow_pickle: bool = False,
    ) -> None:
        asked = [explainers] if isinstance(explainers, str) else list(explainers)
        methods = [split_spec(text)[0] for text in asked]
        if not isinstance(model, str | os.PathLike):
            checkpoint = adopt_checkpoint(model, tokenizer)
        elif tokenizer is None:
            checkpoint = load_checkpoint(locate(os.fspath(model), allow_pickle))
        else:
            raise InputError("tokenizer= goes with a loaded model. A named one brings its own.")
        self._model = prepare(checkpoint, precision, max_length, engine)
        self._seed = seed
        self._specs: dict[str, Spec] = {}
        for text in asked:
            specs = parse_spec(text, self._model.engine.layer_count)
            self._specs |= {text: specs[0]} if len(specs) == 1 else {str(spec): spec for spec in specs}
        if any(method.decodes for method in methods):
            named = None if decoder is None else os.fspath(decoder)
            self._model.decoder = find_decoder(checkpoint, self._model.engine, named, allow_pickle)
        rehearse(self._model, list(dict.fromkeys(self._specs.values())), plays_games=False)
        for notice in self._model.notices + slow_precision_notices(self._model.precision, self._model.engine.device):
            warnings.warn(notice, stacklevel=2)

    @property
    def classes(self) -> tuple[str, ...]:
        return self._model.problem.classes

    def explain(self, texts: Iterable[str], target: str | None = None) -> list[Explanation]:
        """One explanation per text, in order, of the class named by `target` or else the predicted one."""
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # iterating would give the columns' names
            raise InputError(f"Pass the texts themselves, such as one column, and not a {type(texts).__name__}.")
        texts = [texts] if isinstance(texts, str) else list(texts)
        examples = self._encode(texts)
        specs = list(dict.fromkeys(self._specs.values()))
        targets = None if target is None else [self._model.problem.target(target)] * len(texts)
        results = explain(self._model, examples, specs, targets, self._seed)
        predictions = results if targets is None else explain(self._model, examples, [])
        for index, (prediction, result) in enumerate(zip(predictions, results, strict=True)):
            if not (prediction.is_finite() and result.is_finite()):
                raise RunError(
                    f"The model's outputs or an explainer's scores for text {index} are not finite, even in fp32."
                )
        return [self._describe(*each) for each in zip(texts, examples, predictions, results, strict=True)]

    def _encode(self, texts: list[str]) -> list[Example]:
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"Text {index} is {type(text).__name__}, not a string.")
            try:
                text.encode()
            except UnicodeEncodeError as error:
                raise InputError(f"Text {index} is not valid Unicode: {error.reason}.") from None
        examples = self._model.problem.encode(texts)
        for index, (text, example) in enumerate(zip(texts, examples, strict=True)):
            if not (text.strip() and example.content.any()):
                raise InputError(f"Text {index} is empty: it has no tokens to explain.")
        return examples

    def _describe(self, text: str, example: Example, prediction: Explained, result: Explained) -> Explanation:
        problem = self._model.problem
        assert prediction.outputs is not None and example.offsets is not None
        return Explanation(
            text=text,
            predicted=prediction.target.name,
            probability=problem.probability(prediction.outputs, prediction.target),
            logits=prediction.outputs,
            target=result.target.name,
            tokens=problem.tokens(example),
            offsets=[(start, end) for start, end in example.offsets.tolist()],
            scores={key: result.scores[spec] for key, spec in self._specs.items()},
            is_truncated=example.is_truncated,
            _words=problem.words(text, example),
            layers={key: result.layers[spec] for key, spec in self._specs.items() if spec in result.layers},
            diagnostics={
                key: result.diagnostics[spec] for key, spec in self._specs.items() if spec in result.diagnostics
            },
        )
