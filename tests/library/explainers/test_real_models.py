"""The formulas and the decoder's search, on trained checkpoints. The Hub's are downloaded on the first run."""

import pytest
from transformers import AutoConfig, AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import Entry, play
from support.models import ENGINES, cosine, load, scores
from support.plain import Plain, error, softmax

pytestmark = pytest.mark.slow

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DISTILBERT_BASE = "distilbert/distilbert-base-uncased"
TEXTS = ["fine", "A warm, funny and unbelievably moving film.", "The plot is a mess, and the acting is worse."]


def assert_formulas(name, plain, base, layer):
    cases = {
        "gradcam:layer=0": {"layer": 0},
        f"decoded-gradcam:layer={layer}": {"layer": layer},
        f"decoded-gradcam:form=algorithm,layer={layer},top=2": {"layer": layer, "form": "algorithm", "top": 2},
        f"decoded-simple:layer={layer}": {"layer": layer},
        "gates": {},
    }
    expected = [{spec: plain.scores(text, spec.partition(":")[0], **cases[spec]) for spec in cases} for text in TEXTS]
    for engine in ENGINES:
        model = load(name, engine, decodes=True)
        assert model.decoder.source.name == base
        logits = model.engine.outputs([Variant(example) for example in model.problem.encode(TEXTS)])
        for text, row, ours, theirs in zip(TEXTS, logits, scores(model, TEXTS, cases), expected, strict=True):
            assert error(row, plain.logits(text)) < 1e-4
            for spec in cases:
                assert error(ours[spec], theirs[spec]) < 1e-3, (engine, text, spec)


@pytest.fixture(scope="module")
def plain_distilbert():
    return Plain.load(DISTILBERT, DISTILBERT_BASE)


@pytest.fixture(scope="module")
def distilbert():
    return load(DISTILBERT)


def test_distilbert_agrees_with_plain_autograd(plain_distilbert):
    assert_formulas(DISTILBERT, plain_distilbert, DISTILBERT_BASE, layer=4)


def test_distilbert_plays_the_games_as_its_own_forward_pass_does(distilbert, plain_distilbert):
    text = "A warm and funny film."
    (example,), ranking = distilbert.problem.encode([text]), plain_distilbert.gates(text)
    entry = Entry(example, plain_distilbert.logits(text), distilbert.problem.head.target("POSITIVE"), ranking)
    expected = plain_distilbert.games(text, ranking)
    for step in play(distilbert, [entry])[0]:
        assert step.probability == pytest.approx(softmax(expected[step.game, step.fraction][1])[1], abs=1e-4)


def test_distilbert_in_bf16_is_close_to_plain_autograd(plain_distilbert):
    results = scores(load(DISTILBERT, precision="bf16", decodes=True), TEXTS[1:], ["decoded-gradcam", "gates"])
    for text, result in zip(TEXTS[1:], results, strict=True):
        assert cosine([result["decoded-gradcam:layer=4"]], [plain_distilbert.decoded_gradcam(text, 4)]) > 0.98
        assert cosine([result["gates"]], [plain_distilbert.gates(text)]) > 0.95


@pytest.mark.parametrize(
    ("name", "base"), [("roberta-sst2", "FacebookAI/roberta-base"), ("bert-sst2", "google-bert/bert-base-uncased")]
)
def test_an_adapter_agrees_with_plain_autograd_on_the_unmerged_model(shared, name, base):
    from peft import PeftModel

    folder = shared / "models" / name
    module = AutoModelForSequenceClassification.from_pretrained(base, config=AutoConfig.from_pretrained(folder))
    adapted = PeftModel.from_pretrained(module, folder).get_base_model().requires_grad_()
    plain = Plain(adapted, AutoTokenizer.from_pretrained(base), AutoModelForMaskedLM.from_pretrained(base))
    assert_formulas(folder, plain, base, layer=7)


def test_integrated_gradients_is_complete_where_a_negation_makes_the_path_steep(plain_distilbert):
    plain, text = plain_distilbert, "not bad at all"
    gain = plain.logits(text)[1] - plain.logits(" ".join([plain.tokenizer.pad_token] * 4))[1]
    specs = ["integrated-gradients", "integrated-gradients:samples=25"]
    (result,) = scores(load(DISTILBERT), [text], specs, target="POSITIVE")
    assert result[specs[0]].sum() == pytest.approx(gain, rel=0.05)
    assert result[specs[1]].sum() != pytest.approx(gain, rel=0.4)
