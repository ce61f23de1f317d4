"""The scores that the authors' own code gives, in float64, for a BERT fine-tuned on SST-2."""

import json

import pytest

from support.models import load, scores
from support.plain import error

TOLERANCE = 1e-3
RELEVANCE = ["transformer-attribution", "transformer-attribution:start=12", "partial-lrp", "full-lrp"]
OTHERS = ["attention-gradcam", "rollout", "raw-attention", "attcat"]


@pytest.fixture(scope="module")
def cases(shared):
    return json.loads((shared / "reference" / "bert-sst2.json").read_text())["cases"]


@pytest.mark.parametrize(("engine", "specs"), [("tuned", RELEVANCE + OTHERS), ("general", OTHERS)])
def test_the_authors_scores_are_matched_in_one_padded_batch(shared, cases, engine, specs):
    model, texts = load(shared / "models" / "bert-sst2", engine), [case["text"] for case in cases]
    for case, example, ours in zip(cases, model.problem.encode(texts), scores(model, texts, specs), strict=True):
        assert example.inputs["input_ids"].tolist() == case["token_ids"]
        assert set(case["scores"]) == {*RELEVANCE, *OTHERS}
        for spec in specs:
            assert error(ours[spec][1:-1], case["scores"][spec][1:-1]) < TOLERANCE, (spec, case["text"])
