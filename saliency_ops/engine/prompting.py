"""How a language model is asked for a class: the frame, the replies, and the prefix that all texts share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.own import own_outputs
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.kinds import Kind
from saliency_ops.problems.base import Problem
from saliency_ops.problems.chats import frame_for
from saliency_ops.problems.classes import SingleLabel
from saliency_ops.problems.frames import CLASS, TEXT, Frame, Framing, pieces_of
from saliency_ops.problems.prompted import Prompted
from saliency_ops.problems.replies import Ids, Replies
from saliency_ops.problems.texts import PROBES

_EXAMPLE = '--prompt "Review: {text}\\nIs it positive or negative? Answer in one word."'
_STARTS = ("a", "A", "1", " a", "\na", ".", '"', "'s", "\N{CJK UNIFIED IDEOGRAPH-597D}")  # of texts
_MOST_OPENING_TOKENS = 3
_LEAST_SHARE = 0.05  # of the model's probability. If the classes get less, it would rather say something else
_SHOWN_TOKENS = 3


def prompted_problem(checkpoint: Checkpoint, chosen: Choices, max_length: int) -> Problem:
    """`max_length` is that of the whole prompt."""
    name, tokenizer, is_causal = checkpoint.name, checkpoint.processor, checkpoint.kind is Kind.CAUSAL
    if len(chosen.classes) < 2:
        raise InputError(
            f"{name} is a language model, and has no trained classification head. Name at least two replies that it is"
            f" to choose from with --class, and ask for one with a prompt, as in {_EXAMPLE}"
        )
    if chosen.head not in ("auto", SingleLabel.kind) or chosen.thresholds:
        raise InputError(f"{name} gives one reply, the likeliest, so it takes no --head or --threshold.")
    pieces = pieces_of(TEXT if chosen.prompt is None else chosen.prompt)
    if not is_causal and any(CLASS in each for each in pieces):
        raise InputError(
            f"{name} is an encoder-decoder, whose whole reply is the class. Leave {CLASS} out of --prompt."
        )
    frame, gap = frame_for(tokenizer, pieces) if is_causal or tokenizer.chat_template else (Frame(pieces), "")
    if is_causal and not frame.pieces[-1]:
        raise InputError(f"{name} goes on from the end of its prompt, so that must ask for the class, as in {_EXAMPLE}")
    tokenize = Framing(tokenizer, frame)
    starts = [each.ids.tolist() for each in tokenize((start,) * (len(pieces) - 1) for start in (PROBES[1], *_STARTS))]
    opening: Ids = ()
    if is_causal and frame.is_whole and CLASS not in pieces[-1]:
        opening = _opening(checkpoint, starts[0], _replies(checkpoint, frame, gap, chosen.classes))
        gap = "" if opening else gap
    replies = Replies(_replies(checkpoint, frame, gap, chosen.classes, tokenizer.decode(list(opening))))
    # Less one token, in case another text joins on to that too.
    shared = takewhile(lambda ids: len(set(ids)) == 1, zip(*starts, strict=False))
    prefix = tuple(ids[0] for ids in shared)[:-1] if is_causal else ()
    inputs = Prompted(
        tokenizer,
        max_length - len(prefix) + is_causal * (len(replies.tokens) - max(replies.depths)),
        None,
        in_windows=chosen.long == "windows",
        needs_pairs=len(pieces) > 2,
        tokenize=tokenize,
        wording=(*frame.pieces, gap, tokenizer.decode(list(opening))),
        replies=replies,
        is_causal=is_causal,
        prefix=prefix,
        opening=opening,
    )
    if inputs.max_length < inputs.least_length:
        least = max_length + inputs.least_length - inputs.max_length
        raise InputError(f"The prompt needs {least} tokens, and {name} reads {max_length}. See --max-length.")
    problem = Problem(inputs, SingleLabel(chosen.classes))
    return replace(problem, notices=_check_replies(checkpoint, problem, chosen, [*starts[0], *opening]))


def _replies(checkpoint: Checkpoint, frame: Frame, gap: str, names: Sequence[str], opening: str = "") -> list[Ids]:
    """Each name's tokens, as they are where the model would write it."""
    tokenizer, found = checkpoint.processor, dict[Ids, str]()
    for name in names:
        if checkpoint.kind is Kind.CAUSAL:
            context = "a" + frame.pieces[-1] + opening
            texts = [context, context + gap + name, gap + name]
            before, whole, alone = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
            ids = whole[len(before) :] if whole[: len(before)] == before else alone
        else:
            ids = tokenizer(text_target=name)["input_ids"]
            ids = ids[:-1] if ids[-1:] == [tokenizer.eos_token_id] else ids
        if not ids or tokenizer.unk_token_id in ids:
            raise InputError(f"{checkpoint.name} cannot write the class {name!r}: its vocabulary lacks a part of it.")
        if (other := found.setdefault(tuple(ids), name)) != name:
            raise InputError(f"The classes {other!r} and {name!r} are the same tokens to {checkpoint.name}.")
    return list(found)


def _opening(checkpoint: Checkpoint, prompt: list[int], replies: Sequence[Ids]) -> Ids:
    """The white space with which the model itself starts its answer, as guard models do."""
    opening = list[int]()
    while len(opening) <= _MOST_OPENING_TOKENS:
        token = int(_next_logits(checkpoint, prompt + opening).argmax())
        if not checkpoint.processor.decode([token]).isspace() or any(token == each[0] for each in replies):
            return tuple(opening)
        opening.append(token)
    return ()


@torch.no_grad()
def _next_logits(checkpoint: Checkpoint, prompt: list[int]) -> Tensor:
    module: Any = checkpoint.module
    ids = torch.tensor([prompt], device=module.device)
    if checkpoint.kind is Kind.CAUSAL:
        logits: Tensor = module(input_ids=ids).logits
    else:
        logits = module(input_ids=ids, labels=ids[:, :1].contiguous()).logits
    return logits[0, -1]


def _check_replies(checkpoint: Checkpoint, problem: Problem, chosen: Choices, prompt: list[int]) -> tuple[str, ...]:
    """A softmax over the classes gives an answer even if the model would never write any of them."""
    example = problem.encode(problem.inputs.probes())[1]
    share = np.exp(own_outputs(checkpoint, problem, example.windows[0].example if example.windows else example)).sum()
    if share >= _LEAST_SHARE:
        return ()
    likeliest = _next_logits(checkpoint, prompt).topk(_SHOWN_TOKENS).indices.tolist()
    finding = (
        f"On a sample text, {checkpoint.name} gives the classes' names only {share:.1%} of its probability, and would"
        f" rather start with {', '.join(repr(checkpoint.processor.decode([each])) for each in likeliest)}."
    )
    if chosen.prompt is None:
        raise InputError(f"{finding} Ask it for a class, as in {_EXAMPLE}")
    lead = f', or start its reply for it with a last line such as "The answer is {CLASS}"'
    return (f"{finding} Spell each --class as it would{lead * (checkpoint.kind is Kind.CAUSAL)}.",)
