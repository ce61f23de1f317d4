from itertools import product

import numpy as np
import pytest
import torch
from pytest import approx

from saliency_ops import Explainer, InputError
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.metrics.registry import Case, parse_metric
from saliency_ops.problems.answers import gold_span
from saliency_ops.problems.base import Gold, Removal
from support import architectures
from support.models import ENGINES, TEXTS, load, marked
from support.plain import error

ROW = ("how was it?", "the film was good but the last hour was dull")  # the context is at positions 6 to 15


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return architectures.build(tmp_path_factory.mktemp("answers"), "BERT, question answering")


@pytest.fixture(scope="module")
def model(built):
    return load(built[0])


def peaked(start, end):
    """Logits of 0, but for these by position."""
    outputs = np.zeros((17, 2), np.float32)
    for side, peaks in enumerate([start, end]):
        outputs[list(peaks), side] = list(peaks.values())
    return outputs


@pytest.mark.parametrize(
    ("outputs", "answer"),
    [
        (peaked({7: 5}, {9: 5}), "film was good"),
        (peaked({2: 9, 13: 5}, {3: 9, 13: 5}), "hour"),  # never from the question
        (peaked({12: 6, 7: 5}, {7: 4, 13: 1}), "film"),  # never ending before it starts
        (peaked({0: 4, 7: 5}, {0: 4, 9: 2}), ""),
    ],
)
def test_the_answer_is_the_best_span_of_the_context_unless_no_answer_beats_it(model, outputs, answer):
    prediction = model.problem.head.describe(model.problem.encode([ROW])[0], outputs)
    assert (prediction.text, prediction.classes) == (answer, ["answer" if answer else "no answer"])
    assert ROW[1][slice(*prediction.span or (0, 0))] == answer


@pytest.mark.parametrize("engine", ENGINES)
def test_the_start_and_end_logits_are_explained_together_or_apart(built, engine):
    folder, module, tokenizer = built
    rows, explainer = [ROW, ("who groaned?", TEXTS[1])], Explainer(folder, ["grad-x-activation"], "fp32", engine=engine)
    for index, row in enumerate(rows):
        inputs = tokenizer(*row, return_tensors="pt")
        output = module(**inputs, output_hidden_states=True)
        starts, ends, states = output.start_logits[0], output.end_logits[0], output.hidden_states[0]
        context = [position for position, text in enumerate(inputs.sequence_ids()) if text == 1]
        spans = [(0, 0), *((first, last) for first, last in product(context, context) if first <= last)]
        first, last = max(spans, key=lambda span: starts[span[0]] + ends[span[1]])
        for target, scalar in {None: starts[first] + ends[last], "start": starts[first], "end": ends[last]}.items():
            found = explainer.explain(rows, target)[index]
            expected = (states * torch.autograd.grad(scalar, states, retain_graph=True)[0]).sum(-1)[0].detach()
            assert error(found.scores["grad-x-activation"], expected) < 1e-3
            assert found.probability == approx((starts.softmax(0)[first] * ends.softmax(0)[last]).item(), rel=1e-3)


def test_logits_keep_their_places_when_tokens_are_deleted(built, model):
    _, module, tokenizer = built
    (example,), gone = model.problem.encode([ROW]), marked(17, 7, 8)
    (outputs,) = model.engine.outputs([Variant(example, gone, Removal.DELETE)])
    shorter = module(**tokenizer(ROW[0], "the good but the last hour was dull", return_tensors="pt"))
    assert error(outputs[~gone, 0], shorter.start_logits[0].detach()) < 1e-4
    assert outputs[gone].max() < -1000


def test_answers_match_as_in_squad(model):
    head, (example,) = model.problem.head, model.problem.encode([ROW])
    prediction = head.describe(example, peaked({11: 5}, {13: 5}))
    assert prediction.text == "the last hour"
    assert head.judge(Gold(["an hour", "Last hour."]), prediction) == ("Last hour.", True)
    assert head.judge(Gold(["an hour"]), prediction) == ("an hour", False)
    assert head.judge(Gold(), head.describe(example, peaked({0: 5}, {0: 5}))) == ("", True)


def test_precision_counts_the_gold_tokens_among_the_top_of_the_whole_input(built, model):
    (example,), outputs = model.problem.encode([ROW]), peaked({7: 5}, {9: 5})
    gold, scores = Gold(["the last hour"], (22, 35)), np.zeros(17, np.float32)
    scores[[0, 2, 12, 15, 13, 11]] = 9, 8, 7, 6, 5, -4
    sides = {"start": np.float32(marked(17, 11, 0)) * -2, "end": np.float32(marked(17, 11, 13)) * 3}
    target = model.problem.head.predict(example, outputs)

    def count(spec, gold=gold):
        case = Case(example, outputs, target, scores, lambda _, targets: [sides[targets[0].name]], gold=gold)
        return [each.value for each in parse_metric(spec)[0].compute(model, [case])[0]]

    assert [count(f"precision_at_k:k={k}") for k in (2, 3, 5, 17)] == [[0], [1], [2], [3]]
    assert count("precision_at_k:k=2,scores=absolute") == [2]
    assert count("precision_at_k", Gold()) == []
    assert gold_span(gold, load(built[0], max_length=12).problem.encode([ROW])[0]) == (0, 0)


def test_a_question_without_its_context_is_refused(built):
    with pytest.raises(InputError, match=r"\(question, context\) pairs"):
        Explainer(built[0], ["gates"], "fp32").explain(["how was it?"])
