"""Both engines give the attention, gradient and removal baselines as plain autograd computes them."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest
import torch

from saliency_ops import Explainer
from saliency_ops.explainers.registry import Batch
from support import architectures, tiny
from support import plain_baselines as formulas
from support.models import TEXTS, load, one_family, scores
from support.plain import Plain, error

TOLERANCE = 1e-3


@cache
def expected(plain, text, target=None):
    target = int(plain.logits(text).argmax()) if target is None else target
    maps = formulas.Maps(plain, text, target)
    a, g, c = maps.a, maps.g, maps.c
    ablations = {"att": a, "att-grad": g, "att-grad-r": np.maximum(g, 0), "att-x-att-grad": a * g}
    return {
        "cat": c[:-1].sum(0),
        "attcat": maps.attcat_terms().sum(0),
        "attcat:states=output": maps.attcat_terms(slice(1, None)).sum(0),
        "attcat:specials=masked": formulas.Maps(plain, text, target, masks_specials=True).attcat_terms().sum(0),
        "raw-attention": a[-1, :, 0].mean(0),
        "rollout": formulas.chained((np.eye(a.shape[-1]) + a.mean(1)) / 2),
        "grads": g[-1, :, 0].mean(0),
        "att-grads": (a * g)[:, :, 0].mean(1).sum(0),
        "generic-attention": maps.generic_attention(),
        "attention-gradcam": maps.attention_gradcam(),
        "gradsam": (a * np.maximum(g, 0)).mean((0, 1, 2)),
        "gradsam:axis=query": (a * np.maximum(g, 0)).mean((0, 1, 3)),
        **{f"gradsam:variant={name}": each.mean((0, 1, 2)) for name, each in ablations.items()},
        "gradsam:axis=query,variant=att-grad": g.mean((0, 1, 3)),
        "grad-x-activation": c[0],
        "gradient": formulas.probability_gradient(plain, text, target),
        "simple": formulas.integrated(plain, text, target, [1]),
        "integrated:samples=10": formulas.integrated(plain, text, target, [step / 10 for step in range(10)]),
        "integrated:samples=2": formulas.integrated(plain, text, target, [0, 0.5]),
        "leave-one-out": formulas.leave_one_out(plain, text, target),
    }


@pytest.mark.parametrize(
    ("family", "name", "target"), [*((each, None, None) for each in tiny.FAMILIES), ("roberta", "neutral", 1)]
)
def test_all_together_in_a_padded_batch(model, plain, name, target):
    specs = expected(plain, TEXTS[0], target)
    for text, result in zip(TEXTS, scores(model, TEXTS, specs, name), strict=True):
        for spec, values in expected(plain, text, target).items():
            assert error(result[spec], values) < TOLERANCE, (text, spec)


@one_family
def test_each_asks_for_all_that_it_reads(model, plain):
    for spec, values in expected(plain, TEXTS[1]).items():
        assert error(scores(model, [TEXTS[1]], [spec])[0][spec], values) < TOLERANCE, spec


def test_the_tiny_models_tell_the_formulas_apart(plain):
    results = [
        (spec, np.concatenate([expected(plain, text)[spec] for text in TEXTS])) for spec in expected(plain, "fine")
    ]
    for index, (spec, values) in enumerate(results):
        assert values.any(), spec
        assert all(error(values, other) > 5 * TOLERANCE for _, other in results[:index]), spec


@one_family
def test_smooth_is_the_length_of_the_mean_gradient_under_noise(model, plain):
    for text, result in zip(TEXTS, scores(model, TEXTS, ["smooth"], "positive", seed=3), strict=True):
        words = formulas.word_vectors(plain, text)
        generator = Batch([], [], model.engine, None, 3).generator(*model.problem.encode([text]))
        noises = torch.from_numpy(generator.standard_normal((10, *words.shape), np.float32))
        noisy = words + 0.01 * (words.max() - words.min()) * noises
        mean = np.mean([formulas.loss_gradient(plain, each, 2) for each in noisy], 0)
        assert error(result["smooth"], formulas.shares(np.linalg.norm(mean, axis=-1))) < TOLERANCE


def test_allennlps_sum_over_features_is_only_rounding_error(plain):
    """Which is why `smooth` takes the gradient's length."""
    exact = Plain(deepcopy(plain.module).double(), plain.tokenizer)
    gradient = formulas.loss_gradient(exact, formulas.word_vectors(exact, TEXTS[1]), 0)
    assert np.abs(gradient.sum(-1)).max() < 1e-12 * np.abs(gradient).max()


@one_family
def test_terms_are_given_by_hidden_state_and_only_on_request(folder, plain, engine_name):
    specs = ["attcat:terms=layers", "cat:terms=layers", "attcat:states=output,terms=layers", "attcat"]
    explanations = Explainer(folder, specs, "fp32", engine=engine_name).explain(TEXTS, "positive")
    for text, explanation in zip(TEXTS, explanations, strict=True):
        maps = formulas.Maps(plain, text, 2)
        by_output = np.vstack([np.zeros_like(maps.c[0]), maps.attcat_terms(slice(1, None))])
        assert list(explanation.layers) == specs[:3]
        for spec, terms in zip(specs, [maps.attcat_terms(), maps.c[:-1], by_output], strict=False):
            assert error(explanation.layers[spec], terms) < TOLERANCE
            assert error(explanation.scores[spec], terms.sum(0)) < TOLERANCE


@one_family
def test_masking_the_special_tokens_leaves_the_prediction_alone(folder, plain, engine_name):
    explainer = Explainer(folder, ["attcat:specials=masked"], "fp32", engine=engine_name)
    for text, explanation in zip(TEXTS, explainer.explain(TEXTS), strict=True):
        assert error(explanation.logits, plain.logits(text)) < 1e-4


@one_family
def test_the_position_that_the_head_reads_is_found_where_it_is_not_known(folder, plain):
    model = load(folder, "general")
    model.problem.inputs.readout = None
    for text, result in zip(TEXTS, scores(model, TEXTS, ["rollout", "att-grads"]), strict=True):
        assert all(error(values, expected(plain, text)[spec]) < TOLERANCE for spec, values in result.items())


def test_a_head_that_pools_every_position_reads_the_mean_of_their_rows(tmp_path):
    folder, module, tokenizer = architectures.build(tmp_path, "ModernBERT, mean-pooled")
    module.set_attn_implementation("eager")
    for text, result in zip(TEXTS, scores(load(folder), TEXTS, ["raw-attention"]), strict=True):
        last = module(**tokenizer(text, return_tensors="pt"), output_attentions=True).attentions[-1]
        assert error(result["raw-attention"], last[0].mean((0, 1)).detach()) < TOLERANCE
