"""Every explainer on every architecture: it gives sound scores, or it is refused. The manual's table says which."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from saliency_ops import InputError
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.registry import EXPLAINERS
from saliency_ops.explainers.rehearsal import rehearse
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.selection import select_explainers
from saliency_ops.explainers.specs import parse_spec, parse_specs
from saliency_ops.problems.base import Removal
from support import architectures
from support.architectures import ANSWER_MODELS, IMAGE_MODELS, NAMES, PAIRS, TEXT_MODELS, rows_for
from support.models import ON_ANY_ENGINE, ON_THE_TUNED_ENGINE, load, marked
from support.plain import error

SPECS = ("decoded-gradcam", "decoded-simple", "learned", *ON_ANY_ENGINE, *ON_THE_TUNED_ENGINE)
COLUMNS = {
    "Decoded": {"decoded-gradcam", "decoded-simple"},
    "Attention": {
        "attcat",
        "raw-attention",
        "rollout",
        "grads",
        "att-grads",
        "gradsam",
        "generic-attention",
        "attention-gradcam",
    },
    "Chefer's LRP": {"transformer-attribution", "partial-lrp", "full-lrp"},
    "`attnlrp`, `libra`": {"attnlrp", "libra"},
    "`simple`, `integrated`": {"simple", "integrated"},
    "`learned`": {"learned"},
}
COLUMNS["All others"] = EXPLAINERS.keys() - set().union(*COLUMNS.values())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def of(name):
        folder, module, processor = architectures.build(tmp_path_factory.mktemp("architecture"), name)
        model = load(folder)
        select_explainers(model, None, None, allow_pickle=False)
        return model, module, processor

    return of


def own(module, processor, row, **changes):
    inputs = processor(*(row if isinstance(row, tuple) else [row]), return_tensors="pt")
    with torch.no_grad():
        output = module(**{**inputs, **changes})
    return (output.logits if "logits" in output else torch.stack([output.start_logits, output.end_logits], -1))[0]


def is_refused(model, text):
    try:
        if model.decoder is None:
            select_explainers(model, [text], None, allow_pickle=False)
        rehearse(model, parse_spec(text, model.engine.layer_count), plays_games=True)
    except InputError as refusal:
        assert "gates" in str(refusal) and "It fails" not in str(refusal)
        return True
    return False


def manual_row(name):
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "architectures.md").read_text()
    heads, cells = (
        re.search(rf"^\| {re.escape(start)} \|(.*)\|$", manual, re.M)[1].split("|") for start in ("Architecture", name)
    )
    return {head.strip(): cell.strip() for head, cell in zip(heads, cells, strict=True)}


def test_every_explainer_is_tried():
    assert {text.partition(":")[0] for text in SPECS} == EXPLAINERS.keys()


@pytest.mark.parametrize("name", [NAMES[0], *(pytest.param(name, marks=pytest.mark.slow) for name in NAMES[1:])])
def test_each_explainer_is_sound_or_refused_as_the_manual_says(built, name):
    model, module, processor = built(name)
    refused = {text for text in SPECS if is_refused(model, text)}
    specs = parse_specs([text for text in SPECS if text not in refused], model.engine.layer_count)
    rows = rows_for(name)
    examples = model.problem.encode(rows)
    for row, example, together in zip(rows, examples, explain(model, examples, specs), strict=True):
        (alone,) = explain(model, [example], specs)
        assert together.is_finite() and error(together.outputs, own(module, processor, row)) < 1e-4
        for spec in specs:
            # A pre-norm block ignores a token's length, so some scores are all rounding error: hence the absolute term.
            difference = np.abs(together.scores[spec] - alone.scores[spec]).max()
            assert together.scores[spec].shape == (len(example),)
            assert difference <= 2e-3 * np.abs(alone.scores[spec]).max() + 1e-6, (str(spec), row)
    found = {"Engine": model.engine.name}
    for column, methods in COLUMNS.items():
        (verdict,) = {text in refused for text in SPECS if text.partition(":")[0] in methods}
        found[column] = "no" if verdict else "yes"
    assert manual_row(name) == found


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_a_pair_has_the_models_own_logits(built, name):
    model, module, tokenizer = built(name)
    for row, outputs in zip(PAIRS, model.engine.outputs(list(map(Variant, model.problem.encode(PAIRS)))), strict=True):
        assert error(outputs, own(module, tokenizer, row)) < 1e-4


@pytest.mark.parametrize("name", [name for name in (*TEXT_MODELS, *ANSWER_MODELS) if name != "BART"])
def test_hiding_is_the_models_own_attention_mask(built, name):
    model, module, tokenizer = built(name)
    row = rows_for(name)[2]
    (example,) = model.problem.encode([row])
    gone = marked(len(example), 1, 4, 5) & example.content
    ids = np.where(gone, tokenizer.mask_token_id or 0, example.inputs["input_ids"])
    expected = own(
        module, tokenizer, row, input_ids=torch.tensor(ids)[None], attention_mask=torch.tensor(~gone).long()[None]
    )
    (found, _) = model.engine.outputs([Variant(example, gone), Variant(model.problem.encode([rows_for(name)[0]])[0])])
    read = ~gone if name in ANSWER_MODELS else slice(None)
    assert error(found[read], expected[read]) < 1e-4


@pytest.mark.parametrize("name", [name for name in (*TEXT_MODELS, *IMAGE_MODELS) if name not in ("DeBERTa-v2", "BART")])
def test_a_shut_gate_hides_its_token_and_an_open_one_changes_nothing(built, name):
    """Not where a token has another way in: DeBERTa-v2's convolution, and the place after it in BART's decoder."""
    model, _, _ = built(name)
    examples = model.problem.encode(rows_for(name)[1:])
    shut = [marked(len(example), 2, 4, 5) for example in examples]
    gated = [Variant(example, gates=np.float32(~each)) for example, each in zip(examples, shut, strict=True)]
    opened = [Variant(example, gates=np.ones(len(example), np.float32)) for example in examples]
    assert error(model.engine.outputs(gated), model.engine.outputs(list(map(Variant, examples, shut)))) < 1e-4
    assert error(model.engine.outputs(opened), model.engine.outputs(list(map(Variant, examples)))) < 1e-4


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_nothing_of_a_hidden_token_reaches_the_prediction(built, name):
    model, _, _ = built(name)
    one, other = model.problem.encode(["a good film and a good plot", "a bad film and a good hour"])
    differs = one.inputs["input_ids"] != other.inputs["input_ids"]
    assert differs.sum() == 2 and differs[np.flatnonzero(one.content)[-1]]
    for gone in differs, one.content:
        for removal in Removal.HIDE, Removal.DELETE, Removal.PAD:
            first, second = model.engine.outputs([Variant(one, gone, removal), Variant(other, gone, removal)])
            assert np.isfinite(first).all() and error(first, second) < 1e-5


@pytest.mark.parametrize("name", ["GPT-2", "Llama"])
def test_a_decoder_whose_last_tokens_are_hidden_reads_the_one_before(built, name):
    model, module, tokenizer = built(name)
    (example,) = model.problem.encode(["a good film and a bad plot"])
    (found,) = model.engine.outputs([Variant(example, marked(len(example), len(example) - 2, len(example) - 1))])
    assert error(found, own(module, tokenizer, "a good film and a")) < 1e-4


@pytest.mark.parametrize("name", [*IMAGE_MODELS, "ELECTRA", "BERT, question answering"])
def test_the_tuned_engine_agrees_with_the_checkpoints_own_modules(built, name):
    tuned, _, _ = built(name)
    general = load(tuned.checkpoint.name, "general")
    specs = parse_specs(["gradcam", "gates", "attcat", "gradsam", "generic-attention", "leave-one-out"], 4)
    ours, theirs = (explain(model, model.problem.encode(rows_for(name)), specs) for model in (tuned, general))
    for one, other in zip(ours, theirs, strict=True):
        assert {str(spec): error(one.scores[spec], other.scores[spec]) < 2e-3 for spec in specs} == dict.fromkeys(
            map(str, specs), True
        )


@pytest.mark.parametrize("name", NAMES)
def test_half_precision_gives_nearly_the_same_gates(built, name):
    exact, _, _ = built(name)
    half, specs = load(exact.checkpoint.name, precision="bf16"), parse_spec("gates:passes=1", 4)
    examples = exact.problem.encode(rows_for(name)[1:])
    wanted = explain(exact, examples, specs)
    found = explain(half, examples, specs, [each.target for each in wanted])
    ours, theirs = (np.concatenate([each.scores[specs[0]] for each in results]) for results in (found, wanted))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9
