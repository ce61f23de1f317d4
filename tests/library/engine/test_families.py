"""The families whose attention knows of positions: the tuned engine against the general one and plain autograd."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest
import torch
from torch import nn
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoModelForSequenceClassification
from transformers import AutoModelForTokenClassification as ForTokens

from saliency_ops import InputError
from saliency_ops.engine import blocks
from saliency_ops.engine.model import prepare
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import WORDS, Variant
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.pooling import SentenceHead
from saliency_ops.problems.base import Removal
from support import tiny
from support.architectures import PAIRS, TEXT_MODELS
from support.models import ENGINES, TEXTS, cosine, marked, scores
from support.plain import Plain, error
from support.plain_baselines import under_rules
from support.stand_in import stand_in_gpu

MAIN = ("DeBERTa-v3", "ModernBERT", "ModernBERT, mean-pooled", "MPNet")
BIASES = dict.fromkeys(["attention_bias", "mlp_bias", "norm_bias", "classifier_bias"], True)
MODELS = {name: (name, {}) for name in MAIN} | {
    "DeBERTa, own keys": ("DeBERTa-v3", {"share_att_key": False, "type_vocab_size": 2, "pooler_hidden_act": "tanh"}),
    "DeBERTa, c2p": ("DeBERTa-v3", {"pos_att_type": ["c2p"], "position_biased_input": True, "norm_rel_ebd": "none"}),
    "DeBERTa, p2c": ("DeBERTa-v3", {"pos_att_type": ["p2c"], "position_buckets": -1, "max_relative_positions": 6}),
    "ModernBERT, biased": ("ModernBERT", BIASES | {"global_attn_every_n_layers": 2}),  # its last block is local
}
ROWS = [*TEXTS[:3], " ".join(tiny.reviews()[:3])]  # the last is far longer than a window, and than the exact buckets
EVERY_BLOCK = frozenset(range(1, tiny.BLOCKS + 1))
CPU = torch.device("cpu")


def made(name, kind=AutoModelForSequenceClassification, **more):
    architecture, changes = MODELS[name]
    family, make_tokenizer, _, settings = TEXT_MODELS[architecture]
    tokenizer = make_tokenizer()
    return tiny.randomise(kind.from_config(tiny.config_for(family, tokenizer, **settings | changes | more))), tokenizer


def prepared(module, tokenizer, engine="tuned", precision="fp32", device=CPU, **chosen):
    return prepare(Checkpoint("tiny", deepcopy(module), tokenizer, None), precision, Choices(**chosen), engine, device)


@cache
def both(name):
    """On the general engine, and on the tuned one."""
    return [prepared(*made(name), engine) for engine in ENGINES]


def altered(model, rows):
    """Each row whole, and with a run of tokens that is longer than a window removed in each way."""
    variants = []
    for example in model.problem.encode(rows):
        gone = marked(len(example), 2, *range(5, 17), 30) & example.content
        variants += [Variant(example), *(Variant(example, gone, removal) for removal in Removal)]
    return variants


def gated(model, rows):
    random = np.random.default_rng(0)
    gates = np.float32([0, 0.3, 1])
    return [Variant(each, gates=random.choice(gates, len(each))) for each in model.problem.encode(rows)]


def assert_same_traces(models, variants, needs):
    theirs, ours = (list(model.engine.trace(variants, None, needs)) for model in models)
    for expected, found in zip(theirs, ours, strict=True):
        assert error(np.concatenate(found.outputs), np.concatenate(expected.outputs)) < 1e-4
        visible = expected.grid.visible
        cells, pairs = visible[..., None], visible[:, None, :, None] & expected.grid.attended[:, None, None, :]
        parts = {"hidden": cells, "hidden_grads": cells, "attention": pairs, "attention_grads": pairs}
        for part, is_meant in (parts | {"gate_effects": visible}).items():
            one, other = getattr(found, part), getattr(expected, part)
            assert one.keys() == other.keys()
            for layer in other:
                assert error(one[layer].where(is_meant, 0), other[layer].where(is_meant, 0)) < 1e-3, (part, layer)


@pytest.mark.parametrize("name", MODELS)
def test_tokens_keep_their_positions_when_hidden_ones_are_left_out(name):
    general, tuned = both(name)
    variants = altered(tuned, ROWS)
    assert error(tuned.engine.outputs(variants), general.engine.outputs(variants)) < 1e-5
    plain = Plain(*made(name))
    (example,) = tuned.problem.encode(ROWS[-1:])
    hidden = set(range(1, len(example) - 1))  # the two tokens that are left are far apart
    (alone,) = tuned.engine.outputs([Variant(example, example.content)])
    assert error(alone, plain.logits_hiding(ROWS[-1], hidden)) < 1e-5


@pytest.mark.parametrize("masks_specials", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_hidden_states_maps_and_their_gradients(name, masks_specials):
    needs = Needs(EVERY_BLOCK | {WORDS, 0}, EVERY_BLOCK, masks_specials=masks_specials)
    assert_same_traces(both(name), altered(both(name)[0], ROWS[1::2]), needs)


@pytest.mark.parametrize("longest_map", [512, 4])
@pytest.mark.parametrize("name", MODELS)
def test_the_gates_effects_with_maps_and_without(name, longest_map, monkeypatch):
    monkeypatch.setattr(blocks, "_LONGEST_MAP", longest_map)
    for rows in ROWS, ROWS[-1:]:
        assert_same_traces(both(name), gated(both(name)[0], rows), Needs(frozenset({1}), gates=True))


def test_gates_on_a_long_text_keep_no_map_for_the_way_back():
    model, sizes = prepared(*made("ModernBERT", max_position_embeddings=1024)), []
    (example,) = model.problem.encode([" ".join(tiny.reviews()[:40])])
    with torch.autograd.graph.saved_tensors_hooks(lambda each: sizes.append(each.numel()) or each, lambda each: each):
        (trace,) = model.engine.trace([Variant(example)], None, Needs(gates=True))
    assert len(example) > 512 and trace.gate_effects.keys() == EVERY_BLOCK
    assert max(sizes) < 2 * len(example) ** 2  # a mask, which the blocks share, and no map of four heads


@pytest.mark.parametrize("layer", [WORDS, 0])
@pytest.mark.parametrize("name", MAIN)
def test_other_embeddings_stand_in(name, layer):
    general, tuned = both(name)
    examples, random = tuned.problem.encode(ROWS), torch.Generator().manual_seed(0)
    variants = [
        Variant(
            each,
            marked(len(each), 1),
            embeddings=torch.randn(len(each), tiny.FEATURES, generator=random),
            layer=layer,
        )
        for each in examples
    ]
    assert error(tuned.engine.outputs(variants), general.engine.outputs(variants)) < 1e-5


@pytest.mark.parametrize("name", ["DeBERTa-v3", "ModernBERT", "MPNet"])
def test_answers_even_at_hidden_positions(name):
    models = [prepared(*made(name, AutoModelForQuestionAnswering), engine) for engine in ENGINES]
    rows = [*PAIRS[:2], ("what?", ROWS[-1])]
    variants = altered(models[0], rows)
    theirs, ours = (np.concatenate(model.engine.outputs(variants)) for model in models)
    assert np.allclose(ours, theirs, atol=1e-4)
    assert_same_traces(models, variants, Needs(frozenset({0}), gates=True))


@pytest.mark.parametrize("name", MAIN)
def test_a_token_classifier_has_its_own_logits(name):
    module, tokenizer = made(name, ForTokens, id2label=dict(enumerate(["O", "B-PER", "I-PER"])))
    model, plain = prepared(module, tokenizer), Plain(module, tokenizer)
    for text, logits in zip(ROWS, model.engine.outputs(list(map(Variant, model.problem.encode(ROWS)))), strict=True):
        assert error(logits, plain.logits(text)) < 1e-5


@pytest.mark.parametrize("name", ["DeBERTa-v3", "ModernBERT", "MPNet"])
def test_an_embedding_model(name):
    module, tokenizer = made(name, AutoModel)
    module.sentence_head = tiny.randomise(SentenceHead(["cls", "mean"], [nn.Linear(2 * tiny.FEATURES, 3)]))
    models = [prepared(module, tokenizer, engine, classes=("a", "b", "c")) for engine in ENGINES]
    variants = altered(models[0], ROWS)
    assert error(models[1].engine.outputs(variants), models[0].engine.outputs(variants)) < 1e-5
    assert_same_traces(models, gated(models[0], ROWS), Needs(frozenset({0, tiny.BLOCKS}), gates=True))


@pytest.mark.parametrize("name", [*MAIN, "ModernBERT, biased"])
def test_attnlrp_and_libragrad_are_autograd_under_their_rules(name):
    plain, specs = Plain(*made(name)), ["attnlrp", "attnlrp:attention=constant", "libra"]
    complete = "libra:biases=true,layers=input"
    for text, found in zip(ROWS, scores(both(name)[1], ROWS, [*specs, complete], "LABEL_1"), strict=True):
        words, layers, _ = under_rules(plain, text, 1, halves_attention=False)
        expected = under_rules(plain, text, 1, halves_attention=True)[0], words, layers.sum(0)
        for spec, values in zip(specs, expected, strict=True):
            assert error(found[spec], values) < 1e-3, spec
        assert found[complete].sum() == pytest.approx(plain.logits(text)[1], abs=1e-4)


@pytest.mark.parametrize("name", MAIN)
def test_chefers_relevance_is_refused(name):
    with pytest.raises(InputError, match="relevance propagation has no rules for the attention of"):
        scores(both(name)[1], TEXTS[:1], ["partial-lrp"])


@pytest.mark.parametrize("precision", ["bf16", "fp16", "int8"])
@pytest.mark.parametrize("name", MAIN)
def test_lower_precisions_stay_close(name, precision):
    specs = ["leave-one-out", "gates:passes=1", "attnlrp"]
    models = prepared(*made(name), precision=precision), both(name)[1]
    rough, exact = (scores(model, TEXTS[1:3], specs, "LABEL_1") for model in models)
    for spec in specs:
        assert cosine([each[spec] for each in rough], [each[spec] for each in exact]) > 0.9, spec


@pytest.mark.parametrize("name", MAIN)
def test_on_a_stand_in_gpu(name, monkeypatch):
    monkeypatch.setattr(blocks, "_LONGEST_MAP", 4)
    specs, model = ["attcat:specials=masked", "gates:passes=1", "attnlrp"], made(name)
    with stand_in_gpu():
        found = scores(prepared(*model, device=torch.device("cuda")), TEXTS[:2], specs)
    for ours, theirs in zip(found, scores(both(name)[1], TEXTS[:2], specs), strict=True):
        assert all(np.allclose(ours[spec], theirs[spec], atol=1e-5) for spec in specs)
