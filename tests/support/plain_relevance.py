"""Chefer's relevance for one text, with every contribution spelt out, on the checkpoint's own modules in float64."""

from copy import deepcopy

import numpy as np
import torch


def _over(a, b):
    return np.where(b == 0, 0, a / (b + 1e-9))


class Relevance:
    """(blocks, heads, queries, keys) attention `a`, its gradient `g` and its relevance `r`; `inputs` by position."""

    def __init__(self, plain, text, target, joint):
        self.joint = joint
        module, calls = deepcopy(plain.module).double(), []

        def record(part, args, output):
            calls.append([each.detach().numpy() for each in (part.weight, args[0][0], output[0])])

        for part in module.modules():
            if isinstance(part, torch.nn.Linear):
                part.register_forward_hook(record)
        output = module(torch.tensor([plain.ids(text)]), output_attentions=True)
        self.a = torch.cat(output.attentions).detach().numpy()
        self.g = torch.cat(torch.autograd.grad(output.logits[0, target], output.attentions)).numpy()

        projection, dense = calls.pop(), calls.pop()
        relevance = np.zeros_like(calls[0][1])
        relevance[0] = self._linear(dense, self._linear(projection, np.eye(output.logits.shape[1])[target]))
        self.r = np.zeros_like(self.a)
        for index in reversed(range(len(self.a))):
            relevance, self.r[index] = self._block(*calls[6 * index : 6 * index + 6], self.a[index], relevance)
        self.inputs = relevance.sum(-1)

    def _block(self, query, key, value, out, expand, contract, attention, relevance):
        branch, residual = self._add(contract[2], expand[1], relevance)
        branch, residual = self._add(out[2], query[1], residual + self._linear(expand, self._linear(contract, branch)))
        mixed = self._linear(out, branch)
        of_map, of_query, of_key, of_value = np.zeros_like(attention), *np.zeros((3, *mixed.shape))
        for head, own in enumerate(np.split(np.arange(mixed.shape[1]), len(attention))):
            of_map[head], of_value[:, own] = self._product(attention[head], value[2][:, own], mixed[:, own])
            of_query[:, own], transposed = self._product(query[2][:, own], key[2][:, own].T, of_map[head])
            of_key[:, own] = transposed.T
        branches = self._linear(query, of_query) + self._linear(key, of_key) + self._linear(value, of_value)
        return residual + branches, of_map

    def _linear(self, call, relevance):
        weight, inputs = call[0], call[1][..., None, :]
        terms = [np.maximum(inputs, 0) * np.maximum(weight, 0), np.minimum(inputs, 0) * np.minimum(weight, 0)]
        groups = [sum(terms)] if self.joint else terms  # each is (positions, outputs, inputs)
        return sum((each * _over(relevance, each.sum(-1))[..., None]).sum(-2) for each in groups)

    def _add(self, u, v, relevance):
        a, b = u * _over(relevance, u + v), v * _over(relevance, u + v)
        if not self.joint:
            return a, b
        size = abs(a.sum()) + abs(b.sum())
        return [each * _over(_over(abs(each.sum()), size) * relevance.sum(), each.sum()) for each in (a, b)]

    @staticmethod
    def _product(u, v, relevance):
        terms = u[:, :, None] * v[None]  # (rows, inner, columns)
        halves = terms * _over(relevance, terms.sum(1))[:, None] / 2
        return halves.sum(2), halves.sum(0)
