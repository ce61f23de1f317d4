"""The probe on vectors whose first feature is the class, and the default judge on real words."""

import numpy as np
import pytest
import torch

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.judge import Judge, find_judge
from saliency_ops.evaluation.links import Probe

AXES = np.eye(8)


def probe(signal=3, count=400):
    generator, is_target = np.random.default_rng(0), np.arange(count) % 4 < 2
    documents = generator.normal(size=(count, 8)) + signal * np.outer(is_target, AXES[0])
    return Probe(documents, is_target, generator.normal(size=(2000, 8)))


def test_a_link_counts_standard_deviations_of_random_words_along_the_class():
    links = [probe().link(3 * axis, np.zeros(400, bool)) for axis in (AXES[0], -AXES[0], AXES[1])]
    assert links == pytest.approx([3, -3, 0], abs=0.4)


def test_the_documents_that_hold_a_cue_do_not_teach_the_judge_that_it_matters():
    taught = probe(signal=1)
    holds_cue = taught.is_target & (np.arange(400) < 300)
    taught.documents[holds_cue, 1] += 4
    assert taught.link(3 * AXES[1], np.zeros(400, bool)) > 1.5 and abs(taught.link(3 * AXES[1], holds_cue)) < 0.75


def test_a_judge_that_cannot_learn_the_class_has_no_opinion():
    assert probe().understands() and not probe(signal=0).understands() and not probe(count=30).understands()
    assert probe().link(AXES[0], probe().is_target) is None


def test_a_missing_default_judge_is_a_notice_and_a_missing_named_one_an_error(monkeypatch, tmp_path):
    monkeypatch.setattr("saliency_ops.engine.judge.DEFAULT_JUDGE", str(tmp_path))
    source, (notice,) = find_judge(None, False)
    assert source is None and "Without a judge" in notice and find_judge("none", False) == (None, [])
    with pytest.raises(InputError, match="--judge cannot be used"):
        find_judge(str(tmp_path), False)


@pytest.mark.slow
def test_the_default_judge_knows_words_that_mean_the_same():
    judge = Judge(find_judge(None, False)[0], torch.device("cpu"))
    assert "rug" in judge.stand_ins("carpet", 4) and "carpets" not in judge.stand_ins("carpet", 20)
    alone, beside_a_long_text = judge.embed(["good"])[0], judge.embed(["a long text " * 9, "good"])[1]
    assert alone == pytest.approx(beside_a_long_text, abs=1e-5)
