"""What must hold for any text, tried on seeded random ones."""

import gc

import numpy as np
import pytest
import torch

from saliency_ops.engine.trace import Needs, Rules, Tape
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.registry import EXPLAINERS
from saliency_ops.explainers.rehearsal import rehearse
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_specs
from support import tiny
from support.models import (
    LONG_TEXT,
    ON_ANY_ENGINE,
    ON_THE_TUNED_ENGINE,
    TEXTS,
    cosine,
    every_spec,
    load,
    one_family,
    scores,
)
from support.plain import Plain, error, ranked
from support.plain_baselines import fixed_positions

CLASS_BLIND = {"random", "raw-attention", "rollout"}


def random_texts(seed, count=4, longest=14):
    generator, words = np.random.default_rng(seed), " ".join(tiny.reviews()).split()
    return [" ".join(generator.choice(words, generator.integers(1, longest))) for _ in range(count)]


def explained(model, texts, spec):
    (parsed,) = parse_specs([spec], model.engine.layer_count)
    results = explain(model, model.problem.encode(texts), [parsed])
    return [(each.target.index[0], each.scores[parsed], each.diagnostics.get(parsed)) for each in results]


def padded_out_logits(plain, text):
    first, *content, last = plain.ids(text)
    positions = {name: each[0] for name, each in fixed_positions(plain, len(content) + 2).items()}
    return plain.forward([first, *[plain.tokenizer.pad_token_id] * len(content), last], **positions)


def test_these_tests_leave_no_explainer_out():
    specs = [*ON_ANY_ENGINE, *ON_THE_TUNED_ENGINE, "decoded-gradcam", "decoded-simple"]
    assert {spec.partition(":")[0] for spec in specs} == set(EXPLAINERS) - {"learned"}  # it needs a fit: see learning/


@pytest.mark.parametrize(
    "spec", ["integrated-gradients:samples=200", "shapley:samples=2", "shapley:removal=hide,samples=2"]
)
@one_family
def test_scores_sum_to_what_the_logit_gains_over_the_baseline(model, plain, spec):
    texts = random_texts(0)
    for text, (target, values, diagnostics) in zip(texts, explained(model, texts, spec), strict=True):
        content = range(1, len(values) - 1)
        empty = plain.logits_hiding(text, content) if "hide" in spec else padded_out_logits(plain, text)
        gap = abs(values.sum() - (plain.logits(text)[target] - empty[target]))
        assert gap < 1e-4
        assert diagnostics == {"completeness_error": pytest.approx(gap, abs=1e-4)}
        assert np.abs(values[[0, -1]]).max() < 1e-6


def test_libra_with_its_biases_sums_to_the_logit(load_once, folder, plain):
    texts, model = random_texts(0, 16), load_once(folder, "tuned", decodes=True)
    for text, (target, values, _) in zip(texts, explained(model, texts, "libra:layers=input,biases=true"), strict=True):
        assert values.sum() == pytest.approx(plain.logits(text)[target], abs=1e-4)


def test_the_joint_rules_conserve_relevance_in_every_block(load_once, folder):
    model = load_once(folder, "tuned", decodes=True)
    variants = [Variant(example) for example in model.problem.encode(random_texts(1, 12))]
    (trace,) = model.engine.trace(variants, None, Needs(hidden=frozenset(range(5)), rules=Rules.JOINT))
    for layer in range(5):
        assert trace.hidden_relevance[layer].sum(-1).tolist() == pytest.approx([1] * len(variants), abs=1e-4)
        assert not trace.hidden_relevance[layer][~trace.grid.visible].any()


@one_family
def test_attention_and_shares_sum_to_one(model):
    specs = ["raw-attention", "rollout", "gradsam:variant=att", "simple", "gradient", "smooth", "integrated:samples=4"]
    for result in scores(model, random_texts(1), specs) + scores(model, ["fine"], ["integrated"]):
        for spec, values in result.items():
            assert values.min() >= 0 and values.sum() == pytest.approx(1, abs=1e-5), spec


@one_family
def test_no_score_depends_on_padding_neighbours_or_the_token_budget(model, monkeypatch):
    texts, specs = ["fine", *random_texts(2, 2)], every_spec(model)
    alone = [scores(model, [text], specs)[0] for text in texts]
    beside = scores(model, [*texts, " ".join(tiny.reviews()[:3])], specs)[:-1]
    monkeypatch.setattr(model.engine, "token_budget", 45)
    squeezed = scores(model, texts[::-1], specs)[::-1]
    for expected, *others in zip(alone, beside, squeezed, strict=True):
        for spec, values in expected.items():
            assert all(error(other[spec], values) < 1e-3 for other in others), spec


def test_fine_scores_the_same_beside_300_tokens(load_once, tiny_model):
    model = load_once(tiny_model, decodes=True)
    specs = [spec for spec in every_spec(model) if not spec.startswith(("occlusion", "leave", "shapley"))]
    (alone,), (beside, _) = scores(model, ["fine"], specs), scores(model, ["fine", LONG_TEXT], specs)
    assert all(error(beside[spec], values) < 1e-3 for spec, values in alone.items())


def test_every_explainer_works_where_the_caller_has_turned_gradients_off(tiny_model, engine_name):
    model = load(tiny_model, engine_name)
    with torch.inference_mode():
        (ours,) = scores(model, [TEXTS[4]], every_spec(model))
    (expected,) = scores(model, [TEXTS[4]], every_spec(model))
    assert all(np.array_equal(ours[spec], values) for spec, values in expected.items())


def test_the_seed_moves_the_sampling_explainers_and_no_others(load_once, tiny_model):
    model = load_once(tiny_model)
    (first,), (second,) = (scores(model, [TEXTS[1]], every_spec(model), seed=seed) for seed in (0, 1))
    moved = {spec.partition(":")[0] for spec in first if not np.array_equal(first[spec], second[spec])}
    assert moved == {"random", "smooth", "gradient-shap", "shapley", "lime"}


def with_head(folder, destination, change):
    """The same encoder under a changed last layer."""
    plain = Plain.load(folder)
    (head,) = (part for part in plain.module.modules() if getattr(part, "out_features", 0) == 3)
    with torch.no_grad():
        change(head.weight)
    return load(tiny.save(plain.module, plain.tokenizer, destination, folder.parent / "base"), decodes=True)


@one_family
def test_a_random_head_changes_the_ranking_of_every_class_specific_explainer(load_once, folder, tmp_path):
    generator = torch.Generator().manual_seed(0)
    changed = with_head(folder, tmp_path, lambda weight: weight.normal_(0, float(weight.std()), generator=generator))
    texts, specs = tiny.reviews()[:6], every_spec(changed)
    before, after = (scores(m, texts, specs, "positive") for m in (load_once(folder, "tuned", decodes=True), changed))
    for spec in before[0]:
        moved = sum(ranked(old[spec]) != ranked(new[spec]) for old, new in zip(before, after, strict=True))
        assert moved == 0 if spec in CLASS_BLIND else moved > len(texts) / 2, spec


@one_family
def test_a_head_that_ignores_the_text_gives_zeros_and_no_nan(folder, tmp_path):
    model = with_head(folder, tmp_path, torch.Tensor.zero_)
    for result in scores(model, TEXTS[:2], every_spec(model)):
        for spec, values in result.items():
            assert np.isfinite(values).all(), spec
            assert spec in CLASS_BLIND or np.abs(values[1:]).max() < 1e-12, spec  # the head's bias goes to position 0


def test_every_explainer_in_bf16_is_close_to_fp32(tiny_model, engine_name):
    exact, half = (load(tiny_model, engine_name, precision) for precision in ("fp32", "bf16"))
    ours, theirs = (scores(model, tiny.reviews()[:4], ON_ANY_ENGINE, "positive") for model in (half, exact))
    for spec in theirs[0]:
        assert cosine([each[spec] for each in ours], [each[spec] for each in theirs]) > 0.95, spec


@pytest.mark.parametrize("spec", ["integrated-gradients:samples=50", "smooth:samples=50", "lime:samples=50"])
def test_samples_fill_the_token_budget_and_never_pass_it(tiny_model, spec):
    model, handed, cells = load(tiny_model), [], []
    forward, trace = model.engine._forward, model.engine.trace
    model.engine.token_budget = model.engine.forward_budget = 300
    model.engine._forward = lambda grid, tape: cells.append(grid.visible.numel()) or forward(grid, tape)
    model.engine.trace = lambda variants, *rest: (
        handed.append(sum(len(v.example) for v in variants)) or trace(variants, *rest)
    )
    texts = [*TEXTS[1:4], " ".join(tiny.reviews()[:4])]
    scores(model, texts, [spec])
    assert max(cells) <= 300 and max(handed, default=0) <= 300
    assert np.median(cells) > 200


def test_a_rehearsal_takes_few_samples_however_many_are_asked_for(tiny_model):
    model, rows = load(tiny_model), []
    forward = model.engine._forward
    model.engine._forward = lambda grid, tape: rows.extend(grid.lengths) or forward(grid, tape)
    names = ["shapley", "lime", "smooth", "integrated", "integrated-gradients", "gradient-shap"]
    rehearse(model, parse_specs([f"{name}:samples=5000" for name in names], 4), plays_games=False)
    assert len(rows) < 50


def test_no_pass_leaves_its_graph_or_a_hook_behind(tiny_model, engine_name):
    model = load(tiny_model, engine_name)
    before = [len(part._forward_hooks) for part in model.checkpoint.module.modules()]
    scores(model, TEXTS[:2], every_spec(model))
    gc.collect()
    assert not any(type(each) is Tape for each in gc.get_objects())
    assert [len(part._forward_hooks) for part in model.checkpoint.module.modules()] == before
