"""The attention, gradient and removal baselines, written out for one text. Like `plain`, it takes no shortcuts."""

from copy import deepcopy
from functools import reduce

import numpy as np
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def _numbers(tensor):
    return tensor.detach().double().numpy()


class Maps:
    """One text's (blocks, heads, queries, keys) attention `a` and its gradient `g`, and (layers, positions) `c`."""

    def __init__(self, plain, text, target, masks_specials=False):
        ids = torch.tensor([plain.ids(text)])
        mask = torch.ones_like(ids)
        if masks_specials:
            mask[0, [0, -1]] = 0
        output = plain.module(ids, attention_mask=mask, output_attentions=True, output_hidden_states=True)
        maps, states = output.attentions, output.hidden_states
        gradients = torch.autograd.grad(output.logits[0, target], [*maps, *states])
        self.a, self.g = _numbers(torch.cat(maps)), _numbers(torch.cat(gradients[: len(maps)]))
        self.c = _numbers(torch.cat(states) * torch.cat(gradients[len(maps) :])).sum(-1)

    def attcat_terms(self, states=slice(-1)):
        return self.a.mean((1, 2)) * self.c[states]

    def attention_gradcam(self):
        heat = np.maximum((self.g[-1].mean((1, 2))[:, None, None] * self.a[-1]).mean(0), 0)
        return first_zeroed(((heat - heat.min()) / (np.ptp(heat) or 1))[0])

    def generic_attention(self):
        total = np.eye(self.a.shape[-1])
        for block in np.maximum(self.a * self.g, 0).mean(1):
            total = total + block @ total
        return first_zeroed(total[0])


def first_zeroed(scores):
    return np.concatenate([[0], scores[1:]])


def chained(factors):
    """Row 0 of the product, the last on the left."""
    return reduce(np.matmul, factors[::-1])[0]


def shares(scores):
    return np.abs(scores) / np.abs(scores).sum()


def word_vectors(plain, text):
    return plain.module.get_input_embeddings()(torch.tensor(plain.ids(text))).detach()


def loss_gradient(plain, words, target):
    words = words.clone().requires_grad_()
    logits = plain.module(inputs_embeds=words[None]).logits[0].double()
    return _numbers(torch.autograd.grad(-logits.log_softmax(0)[target], words)[0])


def integrated(plain, text, target, fractions):
    words = word_vectors(plain, text)
    mean = np.mean([loss_gradient(plain, fraction * words, target) for fraction in fractions], 0)
    return shares((_numbers(words) * mean).sum(-1))


def probability_gradient(plain, text, target):
    output = plain.module(torch.tensor([plain.ids(text)]), output_hidden_states=True)
    (gradient,) = torch.autograd.grad(output.logits[0].double().softmax(0)[target], output.hidden_states[0])
    return shares(_numbers(output.hidden_states[0] * gradient)[0].sum(-1))


def leave_one_out(plain, text, target):
    count = len(plain.ids(text))
    logits = np.array([plain.logits_hiding(text, hidden) for hidden in [(), *([j] for j in range(1, count - 1))]])
    margins = logits[:, target] - logits.mean(1)
    return np.array([0, *(margins[0] - margins[1:]), 0])


def fixed_positions(plain, count):
    """The argument that keeps RoBERTa from renumbering a text in which pad tokens are written."""
    return {"position_ids": torch.arange(count)[None] + 2} if plain.module.config.model_type == "roberta" else {}


def _joins_two_activations(name, args):
    """With the weights frozen, these are the products whose factors both need a gradient."""
    return name in ("matmul", "bmm", "mul") and all(getattr(each, "requires_grad", False) for each in args)


class AlteredRules(TorchFunctionMode):
    """AttnLRP's or LibraGrad's rules, as constants in the checkpoint's own forward pass."""

    def __init__(self, halves_attention):
        super().__init__()
        self.halves_attention = halves_attention
        self.biased = []  # (bias, the outputs that it went into), in the order of the forward pass

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **kwargs or {}), function.__name__
        if function is functional.layer_norm:
            centred = args[0] - args[0].mean(-1, keepdim=True)
            divisor = (centred.square().mean(-1, keepdim=True) + kwargs["eps"]).sqrt().detach()
            result = centred / divisor * kwargs["weight"] + (0 if kwargs["bias"] is None else kwargs["bias"])
            self.biased.append((kwargs["bias"], result))
        elif name == "linear":
            self.biased.append((args[2], result))
        elif name in ("gelu", "tanh", "relu"):
            return args[0] * (result / (args[0] + 1e-10)).detach()
        elif _joins_two_activations(name, args) and (name == "mul" or self.halves_attention):
            return result / 2 + result.detach() / 2
        elif name == "softmax" and not self.halves_attention:
            return result.detach()
        return result


def under_rules(plain, text, target, halves_attention):
    """Gradient × activation at the word vectors and at each block's input, and the bias map."""
    words = word_vectors(plain, text)[None].requires_grad_()
    module = deepcopy(plain.module).requires_grad_(False)
    with AlteredRules(halves_attention) as rules:
        output = module(inputs_embeds=words, output_hidden_states=True)

    def gradient(of):
        return torch.autograd.grad(output.logits[0, target], of, retain_graph=True, materialize_grads=True)[0]

    saliency = np.array([_numbers(each * gradient(each))[0].sum(-1) for each in (words, *output.hidden_states[:-1])])
    bias_map = np.zeros(words.shape[1])
    for bias, outputs in rules.biased[1:]:  # the embeddings' own shift is inside hidden state 0
        if bias is not None and outputs.requires_grad:
            term = _numbers(gradient(outputs) @ bias).ravel()
            bias_map[: len(term)] += term
    return saliency[0], saliency[1:], bias_map
