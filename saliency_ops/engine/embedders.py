"""Which problem an embedding model solves: classes, if it has a classifier, or else the similarity of two texts."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import torch

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.heads import class_head, output_names, renamed, with_thresholds
from saliency_ops.engine.own import own_outputs
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.embedders import output_count
from saliency_ops.models.pooling import Normalize, SentenceHead
from saliency_ops.problems.base import Problem
from saliency_ops.problems.classes import Regression, SingleLabel
from saliency_ops.problems.frames import TEXT, TEXT_PAIR, pieces_of
from saliency_ops.problems.sentences import SIMILARITIES, Apart, SentencePairs, Sentences

_UNRELATED = (
    "The committee will publish its budget in March.",
    "How long should I boil an egg?",
    "My train was late again this morning.",
    "Volcanoes form where two plates meet.",
    "She scored twice in the second half.",
)


def embedding_problem(checkpoint: Checkpoint, chosen: Choices, max_length: int) -> Problem:
    head: SentenceHead = checkpoint.module.sentence_head
    is_pair = not (head.is_classifier or chosen.classes)
    prompts = _prompts(chosen.prompt, head, 2 if is_pair else 1)
    tokenize = Apart(checkpoint.processor, prompts)
    common = checkpoint.processor, max_length, None, chosen.long == "windows", is_pair
    if is_pair:
        pairs = SentencePairs(*common, tokenize=tokenize, skips_prompt=head.skips_prompt, similarity=head.similarity)
        return _similarity(checkpoint, chosen, pairs)
    inputs = Sentences(*common, tokenize=tokenize, skips_prompt=head.skips_prompt)
    count = output_count(head, checkpoint.module)
    if chosen.classes and len(chosen.classes) != count:
        raise InputError(f"--class names {len(chosen.classes)} classes, and {checkpoint.name} has {count} outputs.")
    own = output_names(checkpoint) if head.is_classifier else []
    names = renamed(checkpoint.name, own, chosen.classes)
    return Problem(inputs, class_head(checkpoint, chosen, inputs, names))


def _prompts(typed: str | None, head: SentenceHead, count: int) -> list[str]:
    """What comes before each text."""
    if typed is None:
        return [head.default_prompt] * count
    *prompts, last = pieces_of(typed)
    if last or len(prompts) > count:
        raise InputError(
            f'An embedding model takes a prompt only before a text, as in --prompt "query: {TEXT}", or for a pair'
            f' --prompt "query: {TEXT} passage: {TEXT_PAIR}".'
        )
    return [prompts[0], prompts[-1].lstrip()][:count]


def _similarity(checkpoint: Checkpoint, chosen: Choices, inputs: SentencePairs) -> Problem:
    """A pair counts as similar from halfway between the model's values for unrelated texts and for identical ones."""
    head: SentenceHead = checkpoint.module.sentence_head
    if chosen.head not in ("auto", Regression.kind) or head.similarity not in SIMILARITIES:
        cause = f"--head {chosen.head}" if head.similarity in SIMILARITIES else f"its similarity {head.similarity}"
        raise InputError(f"{checkpoint.name} compares two embeddings, which {cause} does not fit.")
    if head.similarity == "cosine":
        head.steps.append(Normalize())
    whole = replace(inputs, max_length=checkpoint.token_limit)
    bare, pairs = Problem(whole, SingleLabel([])), whole.encode([(text, text) for text in _UNRELATED])
    sides = [[own_outputs(checkpoint, bare, each.example) for each in whole.readings(pair)] for pair in pairs]
    firsts, seconds = torch.from_numpy(np.array(sides)).unbind(1)
    table = SIMILARITIES[head.similarity](firsts[:, None], seconds[None])
    unrelated = float(np.mean([table[pair] for pair in combinations(range(len(table)), 2)]))
    halfway = (unrelated + float(table.diagonal().mean())) / 2
    unrelated, halfway = (float(f"{each:.2g}") for each in (unrelated, halfway))  # so that every machine has the same
    notices = [f"A pair counts as 'high' from a similarity of {halfway:g}; --threshold moves that."]
    notices = [] if chosen.thresholds else notices
    if chosen.prompt is None and not head.default_prompt and "query" in head.prompts:
        both = f"{head.prompts['query']}{TEXT} {head.prompts.get('document', '')}{TEXT_PAIR}"
        notices.append(f"The model has a prompt for queries, which is not its default. To use it: --prompt {both!r}")
    regression = with_thresholds(Regression(["similarity"], [halfway]), chosen)
    return Problem(replace(inputs, unrelated=unrelated), regression, tuple(notices))
