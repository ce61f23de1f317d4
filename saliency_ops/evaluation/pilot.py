"""A few seconds' work on a few texts: which layer explains this model best, and how well each layer decodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch

from saliency_ops.basics.arrays import pad, ranks
from saliency_ops.engine.hardware import to_device
from saliency_ops.engine.model import Model
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import Spec
from saliency_ops.problems.base import Example, Target

MAX_LENGTH = 64  # tokens. The pilot's texts are cut to this, so that it takes seconds on any corpus
_ROUNDS = (8, 16)  # documents. The first round only weeds out the poor layers, so it needs fewer
_ONE_FINALIST_IN, _FEWEST_FINALISTS = 3, 2  # how many of the specs go on to the second round
# Early steps tell rankings apart best, and revealing a few tokens costs next to nothing.
_REVEALED, _HIDDEN = (0.1, 0.2), 0.25
_COHERENCE_TOKENS = 400  # few, since each is decoded over the whole vocabulary at every layer
_LEAST_CHANCE = 1e-9  # keeps the log-odds finite


@dataclass(frozen=True)
class Coherence:
    layer: int
    token_count: int
    coherence: float  # the mean probability of decoding to any token of the input
    own_probability: float  # and to the token at the same position


def best_spec(model: Model, examples: Sequence[Example], specs: Sequence[Spec]) -> tuple[Spec, int]:
    """The winner of a short form of both games, and how many of the examples were played."""
    totals, played = dict.fromkeys(specs, 0.0), 0
    for size in _ROUNDS:
        batch = examples[played : played + size]
        for spec, gain in zip(specs, _gains(model, batch, specs), strict=True):
            totals[spec] += gain
        played += len(batch)
        finalist_count = max(_FEWEST_FINALISTS, len(specs) // _ONE_FINALIST_IN)
        specs = sorted(specs, key=lambda spec: -totals[spec])[:finalist_count]
    return specs[0], played


def _gains(model: Model, examples: Sequence[Example], specs: Sequence[Spec]) -> list[float]:
    """For each spec, the target's log-odds with its top tokens alone, less without them, summed over the examples.

    On so few texts, log-odds are much less noisy than accuracy. A regression gives its value instead.
    """
    results = explain(model, examples, specs)
    variants, targets = list[Variant](), list[Target]()
    for example, result in zip(examples, results, strict=True):
        for spec in specs:
            places, count = ranks(result.scores[spec], example.content), int(example.content.sum())
            *revealed, hidden = (places < max(1, round(share * count)) for share in (*_REVEALED, _HIDDEN))
            variants += [Variant(example, gone) for gone in [*(example.content & ~top for top in revealed), hidden]]
        targets += [result.target] * (len(variants) - len(targets))
    pairs = zip(finite_outputs(model, variants), targets, strict=True)
    odds = np.array([model.problem.head.strength(*pair) for pair in pairs])
    odds = odds.reshape(len(examples), len(specs), len(_REVEALED) + 1)
    if model.problem.head.has_probabilities:
        chances = odds.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        odds = np.log(chances / (1 - chances))
    return list(np.nansum(odds[..., :-1].mean(-1) - odds[..., -1], axis=0))


def coherence(model: Model, examples: Sequence[Example]) -> list[Coherence]:
    """How well each layer decodes to the input's own tokens, on the first few hundred tokens of the examples."""
    assert model.decoder is not None
    before = accumulate(map(len, examples), initial=0)
    variants = [Variant(example) for example, done in zip(examples, before, strict=False) if done < _COHERENCE_TOKENS]
    layers = range(model.engine.layer_count + 1)
    sums, count = np.zeros((len(layers), 2)), 0
    for trace in model.engine.trace(variants, None, Needs(hidden=frozenset(layers), backward=False)):
        token_ids, visible = trace.grid.inputs["input_ids"], trace.grid.visible
        content = to_device(pad([examples[index].content for index in trace.indices]), visible.device)
        repeats = (token_ids[:, :, None] == token_ids[:, None, :]).sum(-1)
        once_each = torch.where(content, 1 / repeats, 0)  # so that a repeated token counts once
        for layer in layers:
            chances = model.decoder.probabilities(trace.hidden[layer], token_ids, visible)  # (batch, tokens, states)
            any_token = (chances * once_each[:, :, None]).sum(1)
            sums[layer] += float(any_token[content].sum()), float(chances.diagonal(0, 1, 2)[content].sum())
        count += int(content.sum())
    return [Coherence(layer, count, *(sums[layer] / count).tolist()) for layer in layers if count]
