"""Targets, metrics, protocols and layer choice, through whole audits."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from pytest import approx
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from saliency_ops import Explainer
from support.tiny import BLOCKS, CLASSES, REVIEWS, reviews

TEXTS = reviews()[:6]


@pytest.mark.slow
def test_each_target_is_explained_once(audit, ask, corpus, tiny_model):
    explainer = Explainer(tiny_model, ["gates"], "fp32")
    predicted = [each.predicted for each in explainer.explain(TEXTS[:3])]
    (wrong,) = set(CLASSES) - {predicted[1]}
    rows = [{"text": text, "label": label} for text, label in zip(TEXTS, [predicted[0], wrong, None], strict=False)]
    targets = "select distinct row_index, target from token_scores order by 1, 2"

    audit(corpus(rows), "--explainer=gates", "--target=label", "--games=all")
    assert ask(targets) == ask(targets.replace("token_scores", "game_steps")) == [(0, predicted[0]), (1, wrong)]
    assert ask("select status, reason from documents where row_index = 2") == [
        ("skipped", "there is no label to explain")
    ]
    stored = [score for (score,) in ask("select score from token_scores where row_index = 1 order by position")]
    assert stored == approx(explainer.explain(TEXTS[1:2], wrong)[0].scores["gates"].tolist(), abs=1e-5)

    shutil.rmtree("saliency-store")
    audit("corpus.jsonl", "--explainer=gates", "--target=label", "--target=predicted")
    assert ask(targets) == [(0, predicted[0]), (1, CLASSES[0]), (1, CLASSES[1]), (2, predicted[2])]
    assert ask("select count(*) from word_scores group by row_index, target, char_start having count(*) > 1") == []

    audit("corpus.jsonl", "--explainer=gates", "--target=POSITIVE")
    by_run = "select list(distinct target order by target) from class_words group by run_id order by 1"
    assert ask(by_run) == [(["negative", "positive"],), (["positive"],)]


@pytest.mark.slow
def test_a_metric_is_the_mean_of_what_the_model_gives(audit, ask, corpus, tiny_model):
    result = audit(
        corpus(TEXTS), "--explainer=gates", "--games=all", "--metrics-only", "--metric=aopc:fractions=0.3", summary=True
    )
    model, falls = AutoModelForSequenceClassification.from_pretrained(tiny_model), []
    for row, predicted, whole in ask("select row_index, predicted, probability from documents"):
        tokens = ask(f"select position, token_id, is_special, score from token_scores where row_index = {row}")
        ranked = sorted((each for each in tokens if not each[2]), key=lambda each: (-each[3], each[0]))
        ids = [each[1] for each in sorted(tokens) if each not in ranked[: round(3 * len(ranked) / 10)]]
        with torch.no_grad():
            falls.append(whole - model(torch.tensor([ids])).logits[0].softmax(0)[CLASSES.index(predicted)].item())
    expected = sum(falls) / len(falls)
    assert ask("select metric, value from metrics where method = 'gates'") == [
        ("aopc:fractions=0.3", approx(expected, abs=1e-4))
    ]
    assert f"{expected:.3f} (6)" in result.out.partition("aopc:fractions=0.3")[2]


def test_metrics_are_added_to_a_run_and_random_is_unrelated_to_itself(audit, ask, corpus):
    audit(corpus(TEXTS), "--explainer=gates", "--games=4")
    again = audit("corpus.jsonl", "--explainer=gates", "--games=4", "--metric=kendall_tau", "--metrics-only")
    assert "Explaining" not in again.err
    assert ask("select distinct metric from metrics order by 1") == [
        ("hiding_auc",),
        ("kendall_tau",),
        ("revealing_auc",),
    ]
    # With two classes, one's margin is minus the other's, and so is the first pass of gates.
    audit("corpus.jsonl", "--explainer=gates:passes=1", "--games=4", "--metric=kendall_tau", "--metrics-only")
    taus = dict(ask("select explainer, value from metrics where metric = 'kendall_tau'"))
    assert taus["gates:passes=1"] == approx(-1) and abs(taus["random"]) < 0.5


def test_rationales_are_read_as_spans_and_a_bad_one_costs_its_row(audit, ask):
    rows = ['a good film,"[[2, 6], [7, 6]]"', 'so dull,"[{""start"": 0, ""end"": 7}]"', "fine,", 'fine,"[[0, 99]]"']
    Path("marked.csv").write_text("\n".join(["text,spans", *rows]))
    audit("marked.csv", "--explainer=gates", "--rationale=spans", "--metric=token_f1", "--games=all", "--metrics-only")
    # All of a text's words are in its top ten: 1 of 3 is marked in the first, and 2 of 2 in the second.
    assert ask("select doc_count, value from metrics where method = 'gates'") == [(2, approx((1 / 2 + 1) / 2))]
    assert "not a list of [start, end] spans" in ask("select reason from documents where row_index = 3")[0][0]


@pytest.mark.parametrize(
    ("protocol", "explainer", "metric"),
    [
        ("dls", "random:draws=20", "hiding_auc"),
        ("attcat", "attcat:specials=masked", "aopc:form=code"),
        ("gradsam", "gradsam:variant=att-grad-r", "drop_f1"),
        ("chefer", f"transformer-attribution:start={BLOCKS}", "token_f1:k=80"),
    ],
)
def test_a_protocol_runs_its_papers_choices(audit, ask, corpus, protocol, explainer, metric):
    rows = [{"text": text, "label": index % 2, "spans": [[0, 3]]} for index, text in enumerate(TEXTS[:2])]
    audit(corpus(rows), f"--protocol={protocol}", "--rationale=spans", "--games=2")
    assert (explainer, metric, 2) in ask("select explainer, metric, doc_count from metrics")
    column = "predicted" if protocol == "dls" else "label"
    assert ask(f"select distinct target = {column} from word_scores join documents using (row_index)") == [(True,)]


def test_options_overrule_a_protocol(audit, ask):
    audit(REVIEWS, "--limit=3", "--protocol=gradsam", "--explainer=gates", "--games=3", "--metrics-only")
    assert ask("select explainer, count(*) from metrics group by 1 order by 1") == [("gates", 2), ("random", 2)]


def test_layer_terms_and_completeness_errors_are_stored(audit, ask, corpus):
    audit(corpus(TEXTS[:2]), "--explainer=attcat:terms=layers", "--explainer=shapley:samples=2")
    terms = "select row_index, position, sum(score), count(*) from layer_scores group by all order by 1, 2"
    scores = "select row_index, position, score from token_scores where method = 'attcat' order by 1, 2"
    assert ask(terms) == [(row, position, approx(score, abs=1e-5), BLOCKS) for row, position, score in ask(scores)]
    assert (
        ask("select method, diagnostic, value from diagnostics")
        == [("shapley", "completeness_error", approx(0, abs=1e-3))] * 2
    )


@pytest.mark.slow
def test_a_named_audit_keeps_the_layer_that_its_first_run_chose(audit, ask, corpus):
    chosen = "select distinct explainer from class_words where run_id = (select arg_max(run_id, created_at) from runs)"
    assert "chosen by a pilot game" in audit(corpus(TEXTS), "--explainer=decoded-gradcam", "--name=daily").err
    (path,) = Path("saliency-store").glob("series/*/layers/*.json")
    ((first,),) = ask(chosen)
    other = f"decoded-gradcam:layer={(int(first[-1]) + 1) % BLOCKS}"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"explainer": other}))
    audit(corpus(TEXTS[:4]), "--explainer=decoded-gradcam", "--name=daily")
    assert ask(chosen) == [(other,)]
    audit(corpus(TEXTS), "--explainer=decoded-gradcam", "--name=daily", "--limit=6")  # a trial stands alone
    assert ask(chosen) == [(first,)]


def test_coherence_is_the_decoders_probability_on_the_inputs_tokens(audit, ask, corpus, tiny_model):
    audit(corpus([text := "the film was the worst"]), "--explainer=decoded-gradcam:layer=1")
    ids = AutoTokenizer.from_pretrained(tiny_model)(text, return_tensors="pt")["input_ids"]
    head = AutoModelForMaskedLM.from_pretrained(tiny_model.with_name("base")).cls
    with torch.no_grad():
        states = AutoModelForSequenceClassification.from_pretrained(tiny_model)(ids, output_hidden_states=True)
        decoded = [head(each[0, 1:-1]).softmax(-1) for each in states.hidden_states]
    words = ids[0, 1:-1]
    assert ask("select layer, token_count, coherence, own_probability from layer_coherence order by 1") == [
        (
            layer,
            5,
            approx(p[:, words.unique()].sum(1).mean().item(), rel=1e-3),
            approx(p[range(5), words].mean().item(), rel=1e-3),
        )
        for layer, p in enumerate(decoded)
    ]


def test_explainers_lists_each_with_its_cost_options_and_paper(saliency):
    listed = {each["name"]: each for each in json.loads(saliency("explainers", "--format=json").out)}
    assert listed["attcat"]["paper"] == listed["aopc"]["paper"] == "Qiang et al. 2022" and listed["attcat"]["cost"]
    assert "passes=10" in saliency("explainers").out.partition("  gates")[2]


@pytest.mark.slow
def test_a_rare_class_gets_curves_unless_a_protocol_draws_the_sample(audit, ask, corpus, tiny_model):
    explained = Explainer(tiny_model, ["gradcam"], "fp32").explain(TEXTS)
    texts = {each.predicted: text for each, text in zip(explained, TEXTS, strict=True)}
    name = corpus([texts["negative"]] * 99 + [texts["positive"]])
    weights = "select distinct target, sample_weight from game_steps order by 1"
    audit(name, "--explainer=gradcam", "--games=4")
    assert ask(weights) == [("negative", approx(0.99 / (3 / 4))), ("positive", approx(0.01 / (1 / 4)))]
    audit(name, "--explainer=gradcam", "--explainer=random", "--games=4", "--protocol=dls")
    assert ask(weights) == [("negative", 1)]
