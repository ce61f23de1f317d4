"""Each formula written out for one text at a time, with autograd on the checkpoint's own transformers modules.

This is the oracle for the engines and explainers, so it imports nothing from saliency_ops and takes no shortcuts.
"""

import math
from fractions import Fraction

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from support import plain_gates


class Plain:
    def __init__(self, module, tokenizer, masked_lm=None):
        self.module = module.eval()
        self.module.set_attn_implementation("eager")
        self.tokenizer = tokenizer
        self.masked_lm = masked_lm

    @classmethod
    def load(cls, name, base=None):
        module = AutoModelForSequenceClassification.from_pretrained(name)
        return cls(module, AutoTokenizer.from_pretrained(name), base and AutoModelForMaskedLM.from_pretrained(base))

    def ids(self, text):
        return self.tokenizer(text)["input_ids"]

    @torch.no_grad()
    def forward(self, ids, **inputs):
        rows = {name: torch.as_tensor(values)[None] for name, values in {"input_ids": ids, **inputs}.items()}
        return self.module(**rows).logits[0].numpy()

    def logits(self, text):
        return self.forward(self.ids(text))

    def logits_hiding(self, text, hidden):
        """A hidden position holds the mask token and is not attended to."""
        ids = self.ids(text)
        masked = [self.tokenizer.mask_token_id if position in hidden else each for position, each in enumerate(ids)]
        return self.forward(masked, attention_mask=[int(position not in hidden) for position in range(len(ids))])

    def saliency(self, text, layer, target=None, loss=False):
        """The hidden state, and its gradient × activation by position."""
        output = self.module(**self.tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        logits, states = output.logits[0].double(), output.hidden_states[layer]
        target = int(logits.argmax()) if target is None else target
        (gradient,) = torch.autograd.grad(-logits.softmax(0)[target].log() if loss else logits[target], states)
        return states[0].detach(), (states * gradient)[0].sum(-1).detach().double().numpy()

    def gradcam(self, text, layer, target=None):
        return np.maximum(self.saliency(text, layer, target)[1], 0)

    def decoded_gradcam(self, text, layer, form="equation", top=None, target=None):
        return self._decoded(text, *self.saliency(text, layer, target), form, top, lambda x: np.maximum(x, 0))

    def decoded_simple(self, text, layer, form="equation", top=None, target=None):
        scores = self._decoded(text, *self.saliency(text, layer, target, loss=True), form, top, np.abs)
        return scores / scores.sum()

    def _decoded(self, text, states, saliency, form, top, rectify):
        ids = self.ids(text)
        types = list(dict.fromkeys(ids))
        shares = self._vocabulary_logits(states).double().softmax(-1).numpy()[:, types].T  # (types, positions)
        if top is not None:
            for position in range(len(ids)):
                shares[np.argsort(-shares[:, position])[top:], position] = 0
        by_type = rectify(shares @ saliency) if form == "equation" else shares @ rectify(saliency)
        return np.array([by_type[types.index(each)] for each in ids])

    @torch.no_grad()
    def _vocabulary_logits(self, states):
        """The masked LM's own forward pass, with its encoder's output swapped for `states`."""

        def swap(_, __, output):
            output.last_hidden_state = states[None]

        with self.masked_lm.base_model.register_forward_hook(swap):
            return self.masked_lm(input_ids=torch.tensor([[self.tokenizer.mask_token_id]])).logits[0]

    def gated_logits(self, text, gates):
        return plain_gates.gated_output(self, text, gates).logits[0]

    def gates(self, text, passes=10, mass=1, target=None):
        return plain_gates.gates(self, text, passes, mass, target)

    def games(self, text, scores):
        """{(game, fraction): (number hidden, logits)}"""
        order, steps = ranked(scores), {}
        for step in range(21):
            k = math.floor(Fraction(step, 20) * len(order))
            for game, hidden in (("hiding", order[:k]), ("revealing", order[k:])):
                steps[game, step / 20] = len(hidden), self.logits_hiding(text, set(hidden))
        return steps

    def scores(self, text, name, **options):
        return getattr(self, name.replace("-", "_"))(text, **options)


def ranked(scores):
    """The positions between the two special tokens: highest score first, ties by position."""
    return sorted(range(1, len(scores) - 1), key=lambda position: (-scores[position], position))


def softmax(logits):
    return torch.as_tensor(logits).double().softmax(-1).numpy()


def error(actual, expected):
    """The largest difference, as a share of the largest expected value."""
    actual, expected = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    assert actual.shape == expected.shape
    return float(np.abs(actual - expected).max() / (np.abs(expected).max() or 1))
