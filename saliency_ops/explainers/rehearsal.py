"""A rehearsal runs the explainers on one small input, so that an unfit model is refused before the real work."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.registry import EXPLAINERS
from saliency_ops.explainers.run import run_explainers
from saliency_ops.explainers.specs import Spec, parse_spec
from saliency_ops.problems.base import Example

_FEW = {"samples": 2, "passes": 1}  # they take the same paths through a model as many do


def probe(model: Model, in_pairs: bool = False) -> Example:
    """The small input that rehearsals use."""
    (example,) = model.problem.encode([("How was it?", "Fine.")] if in_pairs else model.problem.inputs.probes()[:1])
    return example


def rehearse(model: Model, specs: Sequence[Spec], plays_games: bool, in_pairs: bool = False) -> None:
    """Raise an InputError that names the specs which fail, and those that would work. Any decoder must be loaded."""
    example, name = _one_window(model, in_pairs), model.checkpoint.name
    if cause := obstacle_to(model, specs, in_pairs):
        refused = [str(spec) for spec in specs if obstacle_to(model, [spec], in_pairs)]
        usable = [
            each
            for each, explainer in sorted(EXPLAINERS.items())
            if not explainer.is_yardstick
            and (model.decoder or not explainer.decodes)
            and not obstacle_to(model, parse_spec(each, model.engine.layer_count), in_pairs)
        ]
        advice = f"Explainers that can run on it: {', '.join(usable)}." if usable else "No explainer can run on it."
        subject = ", ".join(refused) or ("A pair of texts" if in_pairs else "A text")
        raise InputError(f"{subject} cannot run on {name}. {cause} {advice}")
    if plays_games and (cause := obstacle(lambda: model.engine.outputs([Variant(example, example.content)]))):
        raise InputError(f"The games cannot be played on {name}. {cause} Pass --games 0.")


def obstacle_to(model: Model, specs: Sequence[Spec], in_pairs: bool = False) -> str | None:
    # Those that only ask for outputs are served by every model, and on an image would take minutes.
    brief, example = [_brief(spec) for spec in specs if not spec.explainer.only_predicts], _one_window(model, in_pairs)
    return obstacle(lambda: run_explainers(model.engine, model.decoder, [example], brief))


def obstacle(work: Callable[[], object]) -> str | None:
    """Why the work fails, as a sentence for the user, or None if it succeeds."""
    try:
        work()
    except InputError as error:
        return str(error)
    except Exception as error:  # a checkpoint's code, or a plugin's, can raise anything
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"It fails ({type(error).__name__}: {first_line(error)}) in {frame.filename}, line {frame.lineno}."
    return None


def _one_window(model: Model, in_pairs: bool) -> Example:
    example = probe(model, in_pairs)
    return example.windows[0].example if example.windows else example


def _brief(spec: Spec) -> Spec:
    few = [(key, _FEW[key] if key in _FEW and spec.name in EXPLAINERS else value) for key, value in spec.values]
    return replace(spec, values=tuple(few))
