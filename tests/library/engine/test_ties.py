"""A lower precision never changes a document's classes or its answer."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from saliency_ops.engine.referee import Referee
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.problems.answers import Answers
from saliency_ops.problems.base import Example
from saliency_ops.problems.classes import MultiLabel, OneLogit, Regression, SingleLabel
from saliency_ops.problems.ties import leeway
from support import architectures, tiny
from support.models import load
from support.plain import error

EXAMPLE = Example({}, np.array([False, True, True, True, True]), 0, segments=np.array([0, 0, 1, 1, 1]))
HEADS = {
    "single-label": (SingleLabel("abc"), (3,)),
    "one-logit": (OneLogit(["spam"], [0.9]), (1,)),
    "multi-label": (MultiLabel("abc", [0.5, 0.2, 1.0]), (3,)),
    "regression": (Regression("ab", [0.3, -1]), (2,)),
    "answers": (Answers(), (5, 2)),
}


@pytest.mark.parametrize("kind", HEADS)
def test_no_change_within_the_leeway_alters_a_prediction(kind):
    (head, shape), generator = HEADS[kind], np.random.default_rng(0)
    corners = np.array(list(product((-1, 1), repeat=np.prod(shape)))).reshape(-1, *shape)
    for outputs in generator.normal(size=(8, *shape)).astype(np.float32):
        room, own = leeway(head, EXAMPLE, outputs), head.predictions(EXAMPLE, outputs)
        assert all(head.predictions(EXAMPLE, outputs + 0.99 * room * corner) == own for corner in corners)
        assert any(head.predictions(EXAMPLE, outputs + 2.01 * room * corner) != own for corner in corners)


def tied_model(root, kind):
    """Its outputs on a text are within rounding of a tie: texts differ little, and the logits are centred."""
    name = "BERT, question answering" if kind == "answers" else "BERT"
    classes = ("spam",) if kind in ("one-logit", "regression") else architectures.CLASSES
    folder, module, tokenizer = architectures.build(root, name, classes)
    with torch.no_grad():
        norm = module.bert.encoder.layer[-1].output.LayerNorm
        norm.weight.mul_(3e-4)  # so every text and position reaches the head with nearly the same state
        if kind != "answers":
            batch = tokenizer(list(tiny.reviews()[:48]), padding=True, return_tensors="pt")
            module.classifier.bias -= module.eval()(**batch).logits.median(0).values
    tiny.save(module, tokenizer, folder)
    return folder


@pytest.mark.parametrize(
    ("kind", "long", "precision"),
    [
        *((kind, "truncate", "bf16") for kind in HEADS),
        ("single-label", "truncate", "fp16"),
        ("single-label", "windows", "bf16"),
        ("answers", "windows", "bf16"),
    ],
)
def test_near_ties_get_the_prediction_and_scores_of_fp32(tmp_path, kind, long, precision):
    chosen = {"long": long, "max_length": 12 if long == "windows" else None}
    chosen |= {"head": kind} if kind in ("multi-label", "regression") else {}
    chosen |= {"thresholds": {"high": 0}} if kind == "regression" else {}
    folder, texts = tied_model(tmp_path, kind), tiny.reviews()[:48]
    model, exact = (load(folder, precision=each, **chosen) for each in (precision, "fp32"))
    examples = model.problem.encode([("what?", text) for text in texts] if kind == "answers" else texts)
    head, specs = model.problem.head, parse_specs(["cat"], tiny.BLOCKS)

    def predictions(outputs):
        return [head.predictions(*each) for each in zip(examples, outputs, strict=True)]

    expected = explain(exact, examples, specs)
    right = predictions([each.outputs for each in expected])
    unchecked = explain(replace(model, precision="fp32"), examples, specs)  # its engine keeps the lower precision
    wrong = [index for index, each in enumerate(predictions([r.outputs for r in unchecked])) if each != right[index]]
    assert wrong
    results = explain(model, examples, specs)
    assert predictions([each.outputs for each in results]) == right
    assert predictions(finite_outputs(model, list(map(Variant, examples)))) == right
    assert all(error(results[index].scores[specs[0]], expected[index].scores[specs[0]]) < 1e-2 for index in wrong)


def refereed(precision, exact, rough):
    """For one-logit outputs: the indices that are overruled, and how many were checked."""
    examples = [replace(EXAMPLE) for _ in exact]
    logits = {example: np.float32([each]) for example, each in zip(examples, exact, strict=True)}
    problem = SimpleNamespace(head=OneLogit(["spam"], [0.5]))
    engine = SimpleNamespace(problem=problem, outputs=lambda variants: [logits[each.example] for each in variants])
    referee = Referee(engine, precision)
    return set(referee.overruled(examples, dict(enumerate(np.float32(rough)[:, None])))), referee.checked_count


@pytest.mark.parametrize(
    ("precision", "noise"), [("bf16", 0.02), ("fp16", 0.003), ("tf32", 0.003), ("fp16", 0.2), ("int8", 0.2)]
)
def test_the_margin_follows_the_models_error_and_spares_clear_documents(precision, noise):
    generator = np.random.default_rng(0)
    exact = generator.uniform(-6, 6, 5000)
    rough = exact + generator.uniform(-noise, noise, len(exact))
    overruled, checked_count = refereed(precision, exact, rough)
    assert overruled == set(np.flatnonzero(np.sign(exact) != np.sign(rough))) != set()
    assert checked_count < (0.2 if precision == "int8" else 0.15) * len(exact)
