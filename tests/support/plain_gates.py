"""`gates` for one text, with each gate opened and shut in turn, on a checkpoint's own modules."""

import math
from contextlib import ExitStack

import numpy as np
import torch


def gated_output(plain, text, gates):
    """A[i, j] ∝ g_j · exp(score), which is the log of the gate added to the score. A token's own gate is 1."""
    count = len(gates)
    # The smallest float stands for a closed gate: its logarithm is finite, and its weight is nothing.
    bias = gates.clamp_min(torch.finfo(gates.dtype).tiny).log().expand(count, count) * (1 - torch.eye(count))

    def add_bias(_, args, kwargs):
        return args, kwargs | {"attention_mask": bias[None, None]}

    with ExitStack() as hooks:
        for part in plain.module.modules():
            if hasattr(part, "query") or hasattr(part, "q_lin"):
                hooks.enter_context(part.register_forward_pre_hook(add_bias, with_kwargs=True))
        return plain.module(**plain.tokenizer(text, return_tensors="pt"), output_attentions=True)


def log_odds(logits, target):
    logits = torch.as_tensor(logits).double()
    return logits[target] - torch.cat([logits[:target], logits[target + 1 :]]).logsumexp(0)


def gate_effects(plain, text, gates, target):
    """(blocks, positions) effects on the log-odds, and the logits."""
    projected = []
    with ExitStack() as hooks:
        for name, part in plain.module.named_modules():
            if name.endswith((".query", ".key", ".q_lin", ".k_lin")):
                hooks.enter_context(part.register_forward_hook(lambda _, __, out: projected.append(out[0].detach())))
        output = gated_output(plain, text, gates)
    gradients = torch.autograd.grad(log_odds(output.logits[0], target), output.attentions)
    count = len(gates)
    effects = np.zeros((len(gradients), count))
    for block, (gradient,) in enumerate(gradients):
        query, key = (
            each.double().view(count, len(gradient), -1).transpose(0, 1) for each in projected[2 * block :][:2]
        )
        raw = (query @ key.mT / math.sqrt(query.shape[-1])).softmax(-1)
        now = raw * gates.expand(count, count).clone().fill_diagonal_(1)
        for token in range(count):
            shut, opened = now.clone(), now.clone()
            shut[..., token], opened[..., token] = 0, raw[..., token]
            change = opened / opened.sum(-1, keepdim=True) - shut / shut.sum(-1, keepdim=True)
            # Where the others hold under 2% of a query's attention, the formula divides as if they held that.
            rest, own = shut.sum(-1) / now.sum(-1), raw[..., token] / now.sum(-1)
            damping = rest * (rest + own) / (rest.clamp_min(0.02) * (rest.clamp_min(0.02) + own))
            by_query = ((change * gradient).sum(-1) * damping).sum(0)
            effects[block, token] = by_query[torch.arange(count) != token].sum()
    return effects, output.logits[0].detach()


def gates(plain, text, passes, mass, target):
    size, whole = len(plain.ids(text)) - 2, plain.logits(text)
    target = int(whole.argmax()) if target is None else target
    odds = [float(log_odds(each, target)) for each in (whole, plain.logits_hiding(text, range(1, size + 1)))]
    scores, openings, count, enough = np.zeros(size), torch.full([size], min(1.0, mass / min(size, 64))), None, None
    for _ in range(passes - 1 or 1):
        effects, logits = gate_effects(plain, text, torch.cat([torch.ones(1), openings, torch.ones(1)]), target)
        effects = effects.sum(0)[1:-1]
        scores += effects / np.abs(effects).sum()
        odds.append(float(log_odds(logits, target)))
        if count is None:
            count = round(size**0.5)
        elif logits.argmax() != target:
            count, enough = 7 * count // 10, count
        elif enough is None:
            count += max(1, min(count, 2 * (size - count) // 5))
        else:
            count = min(math.ceil((count + enough) / 2), enough - 1)
        count = max(1, min(count, size - 1))
        openings = torch.ones(size)
        openings[np.argsort(-scores, kind="stable")[:count].tolist()] = 0
    losses, pair = {}, []

    def loss_of(*tokens):
        odds.append(float(log_odds(plain.logits_hiding(text, [token + 1 for token in tokens]), target)))
        return odds[0] - odds[-1]

    if passes > 1:
        effects, _ = gate_effects(plain, text, torch.ones(size + 2), target)
        best = [*np.argsort(-scores, kind="stable")[:3], *np.argsort(-np.abs(effects.sum(0)[1:-1]), kind="stable")[:3]]
        losses = {token: loss_of(token) for token in set(best)}
        two, others = np.split(sorted(losses, key=losses.get, reverse=True), [2])
        if len(two) == 2 and losses[two[1]] > 2 * max([0, *(losses[token] for token in others)]):
            pair = two if loss_of(*two) < losses[two[0]] + losses[two[1]] / 2 else []
    scores *= (max(odds) - min(odds)) / (np.abs(scores).sum() or 1)  # a lone token's shares may cancel
    scores = np.array([max(each, losses[i]) if losses.get(i, 0) > 0 else each for i, each in enumerate(scores)])
    top = max([0, *(each for token, each in enumerate(scores) if token not in pair)])
    for token in pair:
        scores[token] = max(scores[token], top + losses[token])
    if enough and size > (kept := max(2 * enough, 12)):
        scores = _dealt_again(scores, sorted(scores)[-kept])
    return np.pad(_with_sum(scores, odds[0] - odds[1]), 1)


def _dealt_again(scores, limit):
    weights = {step: math.exp(-abs(step) / 2) for step in range(-8, 9) if step}

    def claim(token):
        near = [
            weight * max(scores[token + step], 0) for step, weight in weights.items() if 0 <= token + step < len(scores)
        ]
        return scores[token] + 2 * sum(near) / sum(weights.values())

    weak, dealt = [token for token, each in enumerate(scores) if abs(each) < limit], scores.copy()
    dealt[sorted(weak, key=claim)] = sorted(scores[weak])
    return dealt


def _with_sum(scores, total):
    """By bisection on the factor that stretches the gains and shrinks the losses."""
    if not (scores * total > 0).any():
        return scores - scores.mean() + total / len(scores)
    low, high = -50, 50
    for _ in range(80):
        stretched = scores * np.exp(np.sign(scores) * (middle := (low + high) / 2))
        low, high = (middle, high) if stretched.sum() < total else (low, middle)
    return stretched
