"""Each metric against the checkpoint's own forward pass on ids edited by hand, or against sums done on paper."""

from math import log, sqrt
from statistics import fmean

import numpy as np
import pytest
import torch
from pytest import approx
from transformers import AutoModelForSequenceClassification

from saliency_ops import InputError
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.metrics.registry import Case, parse_metric
from support.models import load

TEXT = "the film was good but the last hour was dull"
SCORES = [5.5, 1, 4, -2, 9, 3, 1, 0, 2, -1, 8, -9]  # by position, the two special ones included
ORDER = [4, 10, 2, 5, 8, 1, 6, 7, 9, 3]  # the ordinary positions, best first


@pytest.fixture(scope="module", params=["tuned", "general"])
def model(request, tiny_model):
    return load(tiny_model, request.param)


@pytest.fixture(scope="module")
def probability(tiny_model, model):
    module, tokenizer = AutoModelForSequenceClassification.from_pretrained(tiny_model), model.checkpoint.processor
    fillers = {"pad": tokenizer.pad_token_id, "mask": tokenizer.mask_token_id, "delete": None}

    def of_positive(gone=(), removal="delete"):
        ids = [fillers[removal] if at in gone else each for at, each in enumerate(tokenizer(TEXT)["input_ids"])]
        ids = torch.tensor([[each for each in ids if each is not None]])
        with torch.no_grad():
            return module(input_ids=ids, attention_mask=torch.ones_like(ids)).logits[0].softmax(0)[1].item()

    return of_positive


def computed(model, spec, text=TEXT, scores=SCORES, rationale=None, explain=None):
    (example,) = model.problem.encode([text])
    assert len(example) == len(scores)
    (outputs,) = model.engine.outputs([Variant(example)])
    case = Case(example, outputs, model.problem.head.target("positive"), np.float32(scores), explain, rationale)
    return next(iter(parse_metric(spec)[0].compute(model, [case])[0]), None)


def test_aopc_deletes_and_log_odds_pads_a_tenth_at_a_time(model, probability):
    falls = [probability() - probability(ORDER[:count]) for count in range(1, 11)]
    ratios = [log(probability(ORDER[:count], "pad") / probability()) for count in range(1, 11)]
    assert computed(model, "aopc").value == approx(fmean(falls), abs=1e-4)
    assert computed(model, "log_odds").value == approx(fmean(ratios), abs=1e-3)


def test_fractions_and_removal_can_be_chosen(model, probability):
    expected = (0 + probability() - probability(ORDER[:3], "mask")) / 2
    assert computed(model, "aopc:fractions=0+0.27,removal=mask").value == approx(expected, abs=1e-4)


def test_the_authors_code_takes_ninths_of_all_positions_and_absolute_changes(model, probability):
    order = [4, 10, 0, 2, 5, 8, 1, 6, 7, 9, 3, 11]
    steps = [set(order[:count]) - {0, 11} for count in (1, 3, 4, 5, 7, 8, 9, 11, 11)]
    expected = fmean(abs(probability() - probability(gone)) for gone in steps)
    assert computed(model, "aopc:form=code").value == approx(expected, abs=1e-4)
    assert computed(model, "aopc:form=code", "good film", [0, 1, 2, 0]) is None


def test_comprehensiveness_and_sufficiency_round_up(model, probability):
    counts = (1, 1, 1, 2, 5)
    without = fmean(probability(ORDER[:count]) for count in counts)
    only = fmean(probability(ORDER[count:]) for count in counts)
    assert computed(model, "comprehensiveness").value == approx(probability() - without, abs=1e-4)
    assert computed(model, "sufficiency").value == approx(probability() - only, abs=1e-4)


def test_keep_and_drop_give_the_prediction_on_the_masked_text(model, probability):
    seen = set()
    for count in range(1, 10):
        for name, gone in ("keep_f1", ORDER[count:]), ("drop_f1", ORDER[:count]):
            expected = "positive" if probability(gone, "mask") > 0.5 else "negative"
            assert computed(model, f"{name}:fraction={count / 10 - 0.05}").predicted == expected
            seen.add(expected)
    assert len(seen) == 2


def test_kendall_tau_b_compares_with_the_other_class(model):
    def tau(spec, other):
        def explain(examples, targets):
            assert [target.name for target in targets] == ["negative"]
            return [np.float32(other)]

        result = computed(model, spec, "the film was good", [9, 1, 2, 3, 4, -9], explain=explain)
        return result and result.value

    assert tau("kendall_tau", [9, -1, -2, -3, -4, -9]) == approx(-1)
    assert tau("kendall_tau", [0, 2, 1, 3, 3, 0]) == approx((4 - 1) / sqrt(6 * 5))  # one pair swapped, one tied
    assert tau("kendall_tau", [0, 1, 1, 1, 1, 0]) is None
    # The lists are 0 4 3 2 1 5 and 0 1 2 3 4 5: of 15 pairs, 6 disagree.
    assert tau("kendall_tau:form=code", [9, -1, -2, -3, -4, -9]) == approx((9 - 6) / 15)


# Its four words score 1, 5 (the larger of two pieces'), 3 (the comma's) and -1.
MARKED = {"text": "the unbelievably good, film", "scores": [9, 1, 5, -7, 2, 3, -1, 9], "rationale": [(5, 8), (23, 27)]}


def test_token_f1_takes_each_words_best_piece(model):
    assert computed(model, "token_f1:k=1", **MARKED).value == approx(2 / 3)  # precision 1, recall 1/2
    assert computed(model, "token_f1:k=3", **MARKED).value == approx(2 / 5)  # precision 1/3, recall 1/2
    micro = computed(model, "token_f1:k=80,average=micro", **MARKED)
    assert (micro.value, micro.weight) == (2 * 2, 4 + 2)
    assert computed(model, "token_f1", **MARKED | {"rationale": []}) is None


def test_auprc_is_the_trapezoid_under_the_curve(model):
    # (recall, precision): (0, 1), (1/2, 1), (1/2, 1/2), (1/2, 1/3), (1, 1/2).
    assert computed(model, "auprc", **MARKED).value == approx(1 / 2 + (1 / 3 + 1 / 2) / 4)


def test_marked_words_past_the_cut_count_against_recall(tiny_model):
    short = load(tiny_model, max_length=5)
    assert computed(short, "token_f1", **MARKED | {"scores": [9, 1, 5, -7, 9]}).value == approx(1 / 2)


def test_specs_are_canonical_and_lists_expand():
    assert [str(each) for each in parse_metric("token-f1:k=10+20")] == ["token_f1", "token_f1:k=20"]
    assert str(parse_metric("aopc:removal=delete,fractions=0.50+.1")[0]) == "aopc:fractions=0.1+0.5"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("aopcc", "Did you mean 'aopc'"),
        ("aopc:k=3", "Choose from: fractions, removal, form"),
        ("aopc:fractions=20", "from 0 to 1"),
        ("keep_f1:removal=burn", "mask or hide or delete or pad"),
        ("auprc:k=1", "takes no options"),
    ],
)
def test_a_bad_spec_is_refused_with_the_valid_choices(spec, message):
    with pytest.raises(InputError, match=message):
        parse_metric(spec)
