"""The tuned engine runs only where it reproduces the checkpoint, and a model that cannot be served is refused."""

import re

import pytest
import torch
from transformers import AutoModelForSequenceClassification

from saliency_ops import Explainer, InputError
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.metrics.registry import parse_metric
from saliency_ops.evaluation.metrics.rehearsal import rehearse_metrics
from saliency_ops.explainers.rehearsal import rehearse
from saliency_ops.explainers.specs import parse_specs
from support import tiny
from support.models import TEXTS, every_spec, load, marked, one_family, scores
from support.plain import Plain, error

DIFFERS = "the checkpoint's modules differ from its family's ({})"
# Short probes cannot show this, since it changes only the positions of long texts.
STRETCHED = {kind: {"rope_type": "dynamic", "factor": 2.0} for kind in ("full_attention", "sliding_attention")}


def saved(folder, architecture, tokenizer=None, **changes):
    tokenizer = tokenizer or tiny.wordpiece_tokenizer()
    return tiny.save(tiny.classifier(architecture, tokenizer, **changes), tokenizer, folder)


@pytest.fixture(scope="module")
def roformer(tmp_path_factory):
    """Its attention is its own, and takes no registered function."""
    return saved(tmp_path_factory.mktemp("roformer"), "roformer", embedding_size=tiny.FEATURES)


def test_the_three_families_take_the_tuned_engine_with_no_notice(folder):
    model = load(folder)
    assert (model.engine.name, model.notices) == ("tuned", [])


@pytest.mark.parametrize(
    ("architecture", "changes", "reason"),
    [
        ("albert", {}, "it has no albert encoder"),
        ("deberta-v2", {"conv_kernel_size": 3}, DIFFERS.format("it has a convolution beside its first block")),
        ("deberta-v2", {}, DIFFERS.format("its attention has no relative positions")),
        ("modernbert", {"rope_parameters": STRETCHED}, DIFFERS.format("its rotary positions are of the type dynamic")),
        ("bert", {"is_decoder": True}, "it does not reproduce the checkpoint's logits"),
    ],
)
def test_other_models_fall_back_on_the_general_engine_with_a_notice(tmp_path, architecture, changes, reason):
    tokenizer = tiny.wordpiece_tokenizer()
    config = tiny.config_for(architecture, tokenizer, **changes)
    module = tiny.randomise(AutoModelForSequenceClassification.from_config(config))
    model, plain = load(tiny.save(module, tokenizer, tmp_path)), Plain(module, tokenizer)
    assert model.engine.name == "general"
    assert model.notices == [f"Using the general engine, which is slower than the tuned one: {reason}."]
    for text, result in zip(TEXTS, scores(model, TEXTS, ["gradcam:layer=1"]), strict=True):
        assert error(result["gradcam:layer=1"], plain.gradcam(text, 1)) < 1e-3
    with pytest.raises(InputError, match=f"The tuned engine cannot run .*{re.escape(reason)}"):
        load(tmp_path, "tuned")


def test_the_explainer_passes_the_notice_on_as_a_warning(roformer):
    with pytest.warns(UserWarning, match="Using the general engine"):
        Explainer(roformer, ["gradcam"], "fp32")


def test_an_unknown_engine_is_refused(tiny_model):
    with pytest.raises(InputError, match="Did you mean 'tuned'"):
        load(tiny_model, "tunde")


def test_a_model_whose_attention_has_terms_of_its_own_is_a_black_box(tmp_path):
    """gpt-oss has attention sinks, which a plain attention function would drop without a word."""
    tokenizer = tiny.wordpiece_tokenizer()
    sizes = {"num_key_value_heads": 2, "head_dim": 12, "num_local_experts": 2, "num_experts_per_tok": 1}
    config = tiny.config_for("gpt_oss", tokenizer, **sizes)
    plain = Plain(tiny.randomise(AutoModelForSequenceClassification.from_config(config)), tokenizer)
    model = load(tiny.save(plain.module, tokenizer, tmp_path))
    (notice,) = model.notices
    assert model.engine.name == "black-box"
    assert "by its predictions alone" in notice and "does not reproduce the logits of this gpt_oss model" in notice
    found = model.engine.outputs(list(map(Variant, model.problem.encode(TEXTS))))
    assert error(found, [plain.logits(text) for text in TEXTS]) < 1e-4
    with pytest.raises(InputError, match="not supported by the general engine: it does not reproduce"):
        load(tmp_path, "general")


@pytest.mark.parametrize("engine", ["auto", "general"])
def test_damaged_weights_are_refused(tiny_model, tmp_path, engine):
    plain = Plain.load(tiny_model)
    with torch.no_grad():
        plain.module.classifier.bias[0] = torch.nan
    with pytest.raises(InputError, match="weights are damaged"):
        load(tiny.save(plain.module, plain.tokenizer, tmp_path), engine)


def test_a_model_that_hides_its_attention_is_refused_for_gates_naming_what_can_run(roformer):
    usable = (
        "cat, deeplift-shap, grad-x-activation, gradcam, gradient, gradient-shap, integrated, integrated-gradients,"
        " leave-one-out, lime, occlusion, shapley, simple, smooth"
    )
    message = rf"^gates:passes=2 cannot run on .*attention maps\. Explainers that can run on it: {usable}\.$"
    with pytest.raises(InputError, match=message):
        rehearse(load(roformer), parse_specs(["gradcam", "gates:passes=2", "random"], 4), plays_games=True)
    with pytest.raises(InputError, match=f"can run on it: {usable}"):
        Explainer(roformer, ["gates"])


def test_a_model_that_hides_its_attention_still_serves_gradcam_and_the_games(roformer):
    model, plain = load(roformer), Plain.load(roformer)
    rehearse(model, parse_specs(["gradcam", "random"], 4), plays_games=True)
    for text, result in zip(TEXTS, scores(model, TEXTS, ["gradcam"]), strict=True):
        assert error(result["gradcam:layer=0"], plain.gradcam(text, 0)) < 1e-3
    (example,) = model.problem.encode([TEXTS[1]])
    (logits,) = model.engine.outputs([Variant(example, marked(len(example), 2, 5))])
    assert error(logits, plain.logits_hiding(TEXTS[1], {2, 5})) < 1e-4


def test_a_tokenizer_with_no_mask_token_is_refused_only_for_the_metrics_that_write_one(tmp_path):
    tokenizer = tiny.wordpiece_tokenizer()
    tokenizer.mask_token = None
    model = load(saved(tmp_path, "bert", tokenizer))
    rehearse(model, parse_specs(["gates"], 4), plays_games=True)
    rehearse_metrics(model, parse_metric("keep_f1:removal=hide"))
    with pytest.raises(InputError, match=r"keep_f1 cannot run.*no mask token, so use removal=hide"):
        rehearse_metrics(model, parse_metric("keep_f1"))


def test_the_default_leaves_out_decoding_where_there_is_no_head_and_says_so(tmp_path):
    folder = saved(tmp_path, "bert")
    with pytest.warns(UserWarning, match="Leaving out decoded-gradcam.*name it with --decoder"):
        assert list(Explainer(folder, precision="fp32").explain(["fine"])[0].scores) == ["gates"]
    with pytest.raises(InputError, match="name it with --decoder"):
        Explainer(folder, ["decoded-gradcam", "gates"])


@one_family
def test_every_explainer_and_the_games_pass_the_rehearsal_on_the_three_families(model):
    rehearse(model, parse_specs(every_spec(model), 4), plays_games=True)
