"""The learned explainer in Python, on a model whose rule is known."""

import shutil
from functools import cache
from statistics import mean

import numpy as np
import pytest
import torch

from saliency_ops import Explainer, InputError
from saliency_ops.engine.tuned import TunedEngine
from saliency_ops.learning import course, lessons, training
from saliency_ops.learning.exam import examine
from saliency_ops.learning.syllabus import Syllabus
from support import keywords, tiny
from support.plain import Plain

NEW = keywords.rows(40, seed=9)
NEW_TEXTS = [row["text"] for row in NEW]


@pytest.fixture(scope="module")
def fitted(keyword_model):
    return cache(lambda engine="tuned": Explainer(keyword_model, ["learned"], engine=engine).fit(keywords.texts(160)))


@pytest.fixture
def lenient(monkeypatch):
    """For random models, which no student can follow: the shortest fit, and every student passes."""
    monkeypatch.setattr("saliency_ops.learning.grade._LEAST_ALLOWED", 1)
    monkeypatch.setattr(training, "_LEAST_STEPS", 1)
    monkeypatch.setattr(training, "_EPOCHS", 2)


def ranked(explanation):
    return [word for word, _ in sorted(explanation.word_scores("learned"), key=lambda each: -each[1])]


def is_by_teacher(explanation):
    return bool(explanation.diagnostics)


def test_the_student_names_the_keyword_of_unseen_texts(fitted, engine_name):
    found = fitted(engine_name).explain(NEW_TEXTS)
    assert [each.predicted for each in found] == [row["label"] for row in NEW]
    assert mean(ranked(each)[0] == row["keyword"] for each, row in zip(found, NEW, strict=True)) >= 0.9
    assert sum(map(is_by_teacher, found)) <= 1


@pytest.mark.parametrize("target", keywords.CLASSES)
def test_for_any_class_scores_sum_to_what_its_log_odds_gain_from_an_empty_text(fitted, keyword_model, target):
    plain = Plain.load(keyword_model)
    for text, each in zip(NEW_TEXTS[:6], fitted().explain(NEW_TEXTS[:6], target), strict=True):
        logits = plain.logits(text), plain.logits_hiding(text, range(1, len(plain.ids(text)) - 1))
        after, before = (
            torch.tensor(one).double().softmax(0)[keywords.CLASSES.index(target)].logit() for one in logits
        )
        assert each.scores["learned"].sum() == pytest.approx(float(after - before), abs=1e-3)


def test_a_keyword_counts_against_the_other_classes(fitted):
    others = [row for row in NEW if row["label"] != "positive"]
    found = fitted().explain([row["text"] for row in others], "positive")
    scored = [(row, *pair) for each, row in zip(found, others, strict=True) for pair in each.word_scores("learned")]
    own = [score for row, word, score in scored if word == row["keyword"]]
    fillers = [score for row, word, score in scored if word != row["keyword"]]
    assert mean(score < 0 for score in own) >= 0.9 and mean(own) < -3 * abs(mean(fillers))


def test_the_student_costs_one_pass_over_each_text(fitted, monkeypatch):
    explainer, rows, forward = fitted(), [], TunedEngine._forward
    explainer.explain(NEW_TEXTS[:20])  # which also meets each shape of empty text
    monkeypatch.setattr(
        TunedEngine, "_forward", lambda self, grid, tape: rows.extend(grid.lengths) or forward(self, grid, tape)
    )
    explainer.explain(NEW_TEXTS[:20] * 3)
    assert len(rows) == 20


def test_texts_with_a_word_that_is_newly_common_go_to_the_teacher(fitted, keyword_model):
    texts = keywords.texts(190, seed=3) + keywords.texts(10, seed=4, added=[keywords.CUE])
    referred = [each for each in fitted().explain(texts) if is_by_teacher(each)]
    assert len(referred) == 4 and all(keywords.CUE in each.text for each in referred)
    for ours, taught in zip(
        referred, Explainer(keyword_model, ["gates"]).explain([each.text for each in referred]), strict=True
    ):
        assert ours.scores["learned"] == pytest.approx(taught.scores["gates"], abs=1e-2)


def test_one_new_word_does_not_take_all_the_referrals(fitted):
    texts = [f"{text} bread" for text in keywords.texts(380, seed=3) + keywords.texts(20, 4, [keywords.CUE])]
    referred = [each.text for each in fitted().explain(texts) if is_by_teacher(each)]
    assert sum(keywords.CUE in text for text in referred) >= 4


def test_a_saved_student_gives_the_same_scores_beside_a_loaded_model(fitted, keyword_model, tmp_path):
    fitted().save(path := tmp_path / "student.safetensors")
    plain = Plain.load(keyword_model)
    loaded = Explainer(plain.module, tokenizer=plain.tokenizer, student=path, engine="general")
    for ours, theirs in zip(loaded.explain(NEW_TEXTS[:5]), fitted().explain(NEW_TEXTS[:5]), strict=True):
        assert ours.scores["learned"] == pytest.approx(theirs.scores["learned"], abs=1e-3)


def test_a_file_that_is_not_this_models_student_is_refused(fitted, keyword_model, tmp_path):
    fitted().save(path := tmp_path / "student.safetensors")
    plain = Plain.load(keyword_model)
    with pytest.raises(InputError, match="student of another model"):
        Explainer(tiny.randomise(plain.module), tokenizer=plain.tokenizer, student=path)
    with pytest.raises(InputError, match="not among the explainers"):
        Explainer(keyword_model, ["gates"], student=path)
    with pytest.raises(InputError, match="cannot be read: No such file"):
        Explainer(keyword_model, student=tmp_path / "other")
    path.write_bytes(path.read_bytes()[:-100])
    for other in path, shutil.copy(keyword_model / "model.safetensors", tmp_path):
        with pytest.raises(InputError, match="is damaged, or is not a saved student"):
            Explainer(keyword_model, student=other)


def test_without_a_student_the_teacher_runs_and_says_so(keyword_model, tmp_path):
    explainer = Explainer(keyword_model, ["learned", "gates"])
    with pytest.warns(UserWarning, match="has no student"):
        (found,) = explainer.explain(NEW_TEXTS[0])
    assert found.scores["learned"] == pytest.approx(found.scores["gates"], abs=1e-4)
    with pytest.raises(InputError, match="Call `fit` first"):
        explainer.save(tmp_path / "student.safetensors")
    with pytest.raises(InputError, match="at least 80 distinct documents, and there are 40"):
        explainer.fit([*NEW_TEXTS * 3, " ", None])


def test_an_exam_with_too_few_finite_outputs_is_not_blamed_on_the_corpuss_size(keyword_model, lenient, monkeypatch):
    def overflowing(model, *arguments):
        monkeypatch.setattr(lessons, "finite_outputs", lambda _, variants: [np.full(3, np.inf)] * len(variants))
        return examine(model, *arguments)

    monkeypatch.setattr(course, "examine", overflowing)
    with pytest.raises(InputError, match=r"The exam needs at least 8 .* are finite, and only 0 of the 18 are"):
        Explainer(keyword_model, ["learned"]).fit(keywords.texts(90))


@pytest.fixture
def contrary(monkeypatch):
    """Students learn the opposite of their lessons. Returns how many each one had."""
    lesson_counts = []

    def train(model, lessons, seed):
        lesson_counts.append(len(lessons))
        return training.train(model, [type(each)(**vars(each) | {"scores": -each.scores}) for each in lessons], seed)

    monkeypatch.setattr(course, "train", train)
    return lesson_counts


@pytest.mark.parametrize("label", keywords.CLASSES)
@pytest.mark.slow
def test_the_exam_tells_a_bad_student_from_a_good_one_when_all_texts_are_of_one_class(keyword_model, label, request):
    texts = [row["text"] for row in keywords.rows(400) if row["label"] == label]
    assert Explainer(keyword_model, ["learned"]).fit(texts).exam.has_passed
    request.getfixturevalue("contrary")
    with pytest.warns(UserWarning, match="gates runs in place"):
        assert not Explainer(keyword_model, ["learned"]).fit(texts).exam.has_passed


def test_an_exam_leaves_out_lessons_and_repeats(fitted):
    model, texts = fitted()._model, keywords.texts(160)
    examples = dict(enumerate(model.problem.encode(texts[:30] * 2)))
    found = examine(model, fitted()._student, examples, share=1)
    rows = {row % 30 for row, _ in found}
    lessons = set(Syllabus(160, 9, seed=0).candidates(1))
    assert rows == set(range(30)) - lessons and len(found) == 2 * len(rows)


def test_a_student_that_fails_twice_is_not_used(keyword_model, contrary):
    with pytest.warns(UserWarning, match="gates runs in place of learned: on 20 held-out documents"):
        explainer = Explainer(keyword_model, ["learned"]).fit(keywords.texts(100))
    assert contrary == [60, 80] and explainer.exam.gap > explainer.exam.allowed_gap
    assert all(map(is_by_teacher, explainer.explain(NEW_TEXTS[:3])))


def test_fitting_leaves_the_callers_random_numbers_alone_and_works_without_gradients(keyword_model, lenient):
    explainer = Explainer(keyword_model, ["learned"])
    before = torch.get_rng_state()
    with torch.inference_mode():
        (found,) = explainer.fit(keywords.texts(80)).explain(NEW_TEXTS[0])
    assert torch.equal(before, torch.get_rng_state()) and not is_by_teacher(found)


@pytest.mark.parametrize(
    ("options", "shaped"),
    [
        ({"head": "multi-label"}, str),
        ({"head": "regression", "threshold": 0}, str),
        ({}, lambda text: (text[:12], text[12:])),
        ({"long": "windows", "max_length": 8}, str),
        ({"precision": "bf16"}, str),
    ],
    ids=["multi-label", "regression", "pairs", "windows", "bf16"],
)
@pytest.mark.filterwarnings("ignore:This machine emulates")
def test_every_kind_of_problem_gets_the_teachers_sum(keyword_model, lenient, options, shaped):
    explainer = Explainer(keyword_model, ["learned", "gates"], **options).fit(map(shaped, keywords.texts(80)))
    for each in explainer.explain(map(shaped, NEW_TEXTS[:4])):
        ours, theirs = each.scores["learned"], each.scores["gates"]
        assert not is_by_teacher(each) and ours.shape == theirs.shape and not np.allclose(ours, theirs)
        assert ours.sum() == pytest.approx(theirs.sum(), abs=0.2 if "precision" in options else 1e-3)
