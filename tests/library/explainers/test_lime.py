"""By default `lime` takes enough samples for its unknowns, of which there is one for each token."""

from types import SimpleNamespace

import numpy as np
import pytest

from saliency_ops.explainers.registry import Batch
from saliency_ops.explainers.specs import parse_spec
from saliency_ops.problems.base import Example, Problem
from saliency_ops.problems.classes import SingleLabel
from support.plain import error


def explained(text, worths):
    """The scores and the number of predictions, on a model whose logit is the sum of its kept tokens' worths."""
    head, seen = SingleLabel(["yes"]), []

    def outputs(variants):
        seen.extend(variants)
        return [np.float32([worths[~variant.removed].sum()]) for variant in variants]

    engine = SimpleNamespace(outputs=outputs, problem=Problem(None, head), token_budget=1024)
    example = Example({"input_ids": np.arange(len(worths))}, np.ones(len(worths), bool), 0)
    (spec,) = parse_spec(text, layer_count=1)
    attribution = spec.explainer.run(Batch([example], [head.target("yes")], engine, None, 0), **spec.options)
    return attribution.scores[0].numpy(), len(seen)


@pytest.mark.parametrize(("token_count", "sample_count"), [(3, 200), (10, 200), (60, 600), (300, 3000)])
def test_the_default_recovers_an_additive_model_at_any_length(token_count, sample_count):
    worths = np.random.default_rng(0).normal(size=token_count)
    found, count = explained("lime", worths)
    assert count == sample_count
    assert error(found, worths) < 0.1


def test_a_given_count_is_obeyed_even_if_it_is_too_few():
    worths = np.random.default_rng(0).normal(size=60)
    found, count = explained("lime:samples=25", worths)
    assert count == 25 and error(found, worths) > 0.5
