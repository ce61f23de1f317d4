"""The scores that the authors' own code gives, in float64, for a BERT fine-tuned on SST-2 and for ViT."""

import json

import pytest

from saliency_ops import Explainer
from support.models import load, scores
from support.plain import error

pytestmark = pytest.mark.slow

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


def test_the_authors_scores_are_matched_on_vit(shared):
    cases = json.loads((shared / "reference" / "vit.json").read_text())["cases"]
    explainer = Explainer("google/vit-base-patch16-224", cases[0]["scores"], "fp32", engine="tuned")
    for case, ours in zip(
        cases, explainer.explain([shared / "reference" / each["file"] for each in cases]), strict=True
    ):
        assert (ours.logits.argmax(), ours.logits.max()) == (
            case["target"],
            pytest.approx(case["target_logit"], abs=1e-3),
        )
        for spec, theirs in case["scores"].items():
            assert error(ours.patch_scores(spec).ravel(), theirs) < TOLERANCE, (spec, case["file"])
