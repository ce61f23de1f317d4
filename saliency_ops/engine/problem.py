"""Which problem a checkpoint solves: how its rows are encoded, and what its outputs mean."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from saliency_ops.basics.errors import InputError, RowError, choices
from saliency_ops.basics.names import by_name, fold
from saliency_ops.basics.spans import OUTSIDE
from saliency_ops.engine.black_box import is_distribution
from saliency_ops.engine.embedders import embedding_problem
from saliency_ops.engine.general import pools_last_token
from saliency_ops.engine.heads import HEADS, class_head, head_of, output_names, renamed
from saliency_ops.engine.prompting import prompted_problem
from saliency_ops.models.checkpoint import NO_LIMIT, Checkpoint
from saliency_ops.models.choices import RUNNER_UP, Choices
from saliency_ops.models.families import FAMILIES, head_steps, pools_mean
from saliency_ops.models.functions import Function
from saliency_ops.models.kinds import Kind
from saliency_ops.problems.answers import Answers
from saliency_ops.problems.base import Head, Problem
from saliency_ops.problems.classes import MultiLabel, OneLogit, Regression, SingleLabel
from saliency_ops.problems.entities import Entities, SingleTexts
from saliency_ops.problems.hypotheses import Hypotheses, Premises, hypotheses_of
from saliency_ops.problems.images import Images
from saliency_ops.problems.plain_words import PlainWords
from saliency_ops.problems.texts import Texts

_LONG = ("truncate", "windows")
_READ_FIRST_TOKEN = (*FAMILIES, "albert", "deberta")
_NOISE = 1e-3  # between two calls of a function on the same texts
_WITHOUT_FOILS = {
    Regression.kind: "gives a value, such as a rating or a similarity",
    Answers.kind: "answers questions",
    Entities.kind: "finds entities",
}


def problem_of(checkpoint: Checkpoint, chosen: Choices) -> Problem:
    problem = _of_kind(checkpoint, chosen)
    if chosen.foil is not None:
        problem.head.foil = _foil(checkpoint.name, problem.head, chosen.foil)
    return problem


def _foil(name: str, head: Head, typed: str) -> str:
    """As the head spells it."""
    if cause := _WITHOUT_FOILS.get(head.kind):
        raise InputError(f"--foil sets one class against another, and {name} {cause}. Leave it out.")
    if len(head.classes) < 2:
        raise InputError(f"--foil sets one class against another, and {name} has only one. Leave it out.")
    if fold(typed) == RUNNER_UP:
        return RUNNER_UP
    if (found := by_name(typed, head.classes)) is None:
        raise InputError(f"In --foil, the model has no class {typed!r}. {choices(typed, [RUNNER_UP, *head.classes])}")
    return found


def _of_kind(checkpoint: Checkpoint, chosen: Choices) -> Problem:
    for name, value, valid in ("--head", chosen.head, HEADS), ("--long", chosen.long, _LONG):
        if value not in valid:
            raise InputError(f"{name} cannot be {value!r}. {choices(value, valid)}")
    chosen.check_classes()
    kind = checkpoint.kind
    if kind is Kind.FUNCTION:
        return _of_function(checkpoint.module, chosen)
    if kind.is_prompted:
        return prompted_problem(checkpoint, chosen, _max_length(checkpoint, chosen))
    if kind is Kind.EMBEDDINGS:
        return embedding_problem(checkpoint, chosen, _max_length(checkpoint, chosen))
    if kind is Kind.ENTITIES:
        return _of_entities(checkpoint, chosen)
    if chosen.classes or chosen.prompt is not None:
        return _zero_shot(checkpoint, chosen)
    if kind is Kind.IMAGES:
        return _of_images(checkpoint, chosen)
    if kind is Kind.ANSWERS:
        return _of_answers(checkpoint, chosen)
    inputs = _texts(checkpoint, chosen, _readout(checkpoint.module))
    return Problem(inputs, class_head(checkpoint, chosen, inputs, output_names(checkpoint)))


def _of_images(checkpoint: Checkpoint, chosen: Choices) -> Problem:
    if chosen.max_length or chosen.long != "truncate":
        raise InputError(f"--max-length and --long are for texts, and {checkpoint.name} reads images.")
    inputs = Images(checkpoint.processor, checkpoint.module, 0 if list(head_steps(checkpoint.module)) == [0] else None)
    return Problem(inputs, class_head(checkpoint, chosen, inputs, output_names(checkpoint)))


def _of_answers(checkpoint: Checkpoint, chosen: Choices) -> Problem:
    if chosen.head != "auto" or chosen.thresholds:
        raise InputError(f"--head and --threshold are for classifiers, and {checkpoint.name} answers questions.")
    return Problem(_texts(checkpoint, chosen, None, needs_pairs=True), Answers())


def _of_entities(checkpoint: Checkpoint, chosen: Choices) -> Problem:
    name, own = checkpoint.name, [str(tag) for _, tag in sorted(checkpoint.module.config.id2label.items())]
    if chosen.head != "auto" or chosen.thresholds or chosen.prompt is not None:
        raise InputError(f"--head, --threshold and --prompt are for classifiers of texts, and {name} finds entities.")
    if len(tags := renamed(name, own, chosen.classes)) != len(own):
        raise InputError(f"--class names all {len(own)} tags of {name} in their order. --target chooses a class.")
    if len(tags) < 2 or not (head := Entities(tags, checkpoint.processor)).classes:
        raise InputError(f"{name} has only the tag {tags[0]}, and so gives it to every word.")
    notices = []
    if OUTSIDE not in tags:
        notices.append(
            f"{name} has no tag {OUTSIDE}, so every word is in an entity. --class renames its tags in order."
        )
    if ending := next((tag for tag in tags if tag.startswith(("E-", "L-"))), None):
        notices.append(f"As in the transformers pipeline, a word with a tag such as {ending} is an entity by itself.")
    limit, in_windows = _max_length(checkpoint, chosen), chosen.long == "windows"
    return Problem(SingleTexts(checkpoint.processor, limit, None, in_windows), head, tuple(notices))


def _zero_shot(checkpoint: Checkpoint, chosen: Choices) -> Problem:
    name, own = checkpoint.name, output_names(checkpoint)
    entailments = [index for index, each in enumerate(own) if each.lower().startswith("entail")]
    if checkpoint.kind is not Kind.TEXTS or len(own) < 2 or not entailments:
        raise InputError(
            f"--class and --prompt are for NLI models, language models, embedding models and functions. {name} has"
            f" classes of its own, and none is 'entailment': {', '.join(own[:5])}."
        )
    if not chosen.classes:
        raise InputError("Name the classes that go into --prompt with --class.")
    usual = SingleLabel.kind if len(chosen.classes) > 1 else OneLogit.kind
    kind = usual if chosen.head == "auto" else chosen.head
    if kind not in (usual, MultiLabel.kind):
        raise InputError(f"With these classes, --head can be {usual} or {MultiLabel.kind}.")
    premises = Premises(checkpoint.processor, hypotheses_of(chosen.prompt, chosen.classes))
    limit, longest = _max_length(checkpoint, chosen), max(len(tail.ids) for tail in premises.tails)
    inputs = Hypotheses(
        checkpoint.processor,
        limit - premises.shortest,
        _readout(checkpoint.module),
        in_windows=chosen.long == "windows",
        unpooled_id=getattr(checkpoint.module.config, "pad_token_id", None),
        tokenize=premises,
        limit=limit,
        entailment=entailments[0],
        is_against_contradiction=kind != SingleLabel.kind,
    )
    if limit < (least := inputs.least_length + longest):
        raise InputError(f"A text and a hypothesis need at least {least} tokens, and {name} reads {limit}.")
    return Problem(inputs, head_of(name, kind, list(chosen.classes), chosen, list))


def _of_function(function: Function, chosen: Choices) -> Problem:
    if chosen.prompt is not None:
        raise InputError(f"{function.name} is a function, which is given each text as it is. Leave out --prompt.")
    inputs = PlainWords(None, chosen.max_length or NO_LIMIT, None, in_windows=chosen.long == "windows")
    own, function.names = function.names, function.names or list(chosen.classes) or None
    try:
        answers = function(inputs.probes())
    except InputError as error:
        try:
            answers = function((inputs := replace(inputs, needs_pairs=True)).probes())
        except InputError:
            hint = " Those were short texts of ours: it must take any." if isinstance(error, RowError) else ""
            raise InputError(f"{error}{hint}") from error.__cause__
    count = answers.shape[1]
    names = renamed(function.name, own or [], chosen.classes) or function.names
    names = names or [f"LABEL_{index}" for index in range(count)]
    if len(names) != count:
        advice = " With one probability, name only the class that it is of." if count == 1 else ""
        raise InputError(f"There are {len(names)} classes, and {function.name} has {count} outputs.{advice}")
    usual = OneLogit.kind if count == 1 else SingleLabel.kind if is_distribution(answers) else MultiLabel.kind
    kind = usual if chosen.head == "auto" else chosen.head
    empty = ("", "") if inputs.needs_pairs else ""
    head = head_of(function.name, kind, names, chosen, lambda: function([empty])[0].tolist())
    notices = []
    if kind == MultiLabel.kind and chosen.head == "auto":
        notices.append(
            f"The probabilities from {function.name} do not sum to 1, so each class is a decision of its own."
        )
    if kind != Regression.kind and np.abs(function(inputs.probes()) - answers).max() > _NOISE:
        notices.append(f"{function.name} answers differently each time, so its scores will hold that noise.")
    return Problem(inputs, head, tuple(notices))


def _texts(
    checkpoint: Checkpoint, chosen: Choices, readout: Literal["first", "last"] | None, needs_pairs: bool = False
) -> Texts:
    return Texts(
        checkpoint.processor,
        _max_length(checkpoint, chosen, 2 if needs_pairs else 1),
        readout,
        in_windows=chosen.long == "windows",
        needs_pairs=needs_pairs,
        unpooled_id=getattr(checkpoint.module.config, "pad_token_id", None),
    )


def _max_length(checkpoint: Checkpoint, chosen: Choices, text_count: int = 1) -> int:
    tokenizer, limit = checkpoint.processor, checkpoint.token_limit
    least = tokenizer.num_special_tokens_to_add(pair=text_count > 1) + text_count  # each needs room for one token
    if chosen.max_length is not None and not least <= chosen.max_length <= limit:
        raise InputError(
            f"--max-length must be from {least} to {limit} for {checkpoint.name}, not {chosen.max_length}."
        )
    return chosen.max_length or int(min(limit, tokenizer.model_max_length))


def _readout(module: Any) -> Literal["first", "last"] | None:
    if pools_last_token(module):
        return "last"
    return "first" if module.config.model_type in _READ_FIRST_TOKEN and not pools_mean(module) else None
