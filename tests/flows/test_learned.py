"""The learned explainer in audits: its stage, its exams, its series, and what erasure does to it."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from saliency_ops import Explainer
from saliency_ops.engine import layers
from saliency_ops.learning import training
from saliency_ops.tasks.audit import defaults, student_jobs
from saliency_ops.tasks.audit.students import School
from support import keywords

STORE = Path("saliency-store")
EXAMS = "select attempt, has_passed, taught_by = run_id from students order by window_start, attempt"
TOP_WORDS = """select arg_max(word, score) from word_scores where explainer = 'learned' group by row_index
    order by row_index"""


@pytest.fixture
def tiny_model(keyword_model, monkeypatch):
    monkeypatch.setattr(layers, "prefers_onednn", lambda *_: False)  # it would build a kernel for each new shape
    return keyword_model


@pytest.fixture
def taught(audit_or_copy, corpus):
    """A finished run of 120 rows. Returns the arguments of its audit."""
    rows = [row | {"id": f"doc-{index}"} for index, row in enumerate(keywords.rows(120))]
    arguments = corpus(rows), "--id=id", "--explainer=learned", "--shard-size=60"
    audit_or_copy(*arguments)
    return arguments


@pytest.fixture
def window(audit, corpus):
    def run(day, rows, *options):
        corpus(rows, f"2026-01-0{day}.jsonl")
        return audit("{date}.jsonl", f"--date=2026-01-0{day}", *options)

    return run


@pytest.fixture
def small_is_large(monkeypatch):
    monkeypatch.setattr(defaults, "_LEAST_ROWS", 100)
    monkeypatch.setattr(defaults, "_LEAST_TOKENS", 100)


def contrary(model, lessons, seed):
    return training.train(model, [type(each)(**vars(each) | {"scores": -each.scores}) for each in lessons], seed)


def students():
    return sorted(STORE.rglob("*.safetensors"))


def forget(saliency, row):
    Path("ids.txt").write_text(f"doc-{row}\n")
    return saliency("forget", "--ids=ids.txt").status


def lesson_rows():
    return {
        row
        for path in STORE.glob("runs/*/results/*/lessons/**/*.parquet")
        for row in pq.read_table(path)["row_index"].to_pylist()
    }


@pytest.mark.slow
def test_a_run_fits_examines_and_uses_a_student(taught, audit, ask, keyword_model):
    assert ask(EXAMS) == [(1, True, True)]
    ((lessons, examined, gap, own, teachers),) = ask(
        "select lesson_count, doc_count, gap, student_area, teacher_area from students"
    )
    assert (lessons, examined) == (72, 24) and gap == pytest.approx(own - teachers)
    found = [word == row["keyword"] for (word,), row in zip(ask(TOP_WORDS), keywords.rows(120), strict=True)]
    assert sum(found) >= 108
    assert ask("select count(*) <= 2 from diagnostics where diagnostic = 'by_teacher'") == [(True,)]

    again = audit(*taught, summary=True, report=True)
    assert "Nothing to do" in again.err and "learned passed its exam: on 24 held-out documents" in again.out
    assert "learned passed its exam" in next(STORE.glob("runs/*/report.html")).read_text()
    ((stored,),) = ask("select list(score order by position) from token_scores where row_index = 0")
    (loaded,) = Explainer(keyword_model, student=students()[0]).explain(keywords.texts(1))
    assert loaded.scores["learned"] == pytest.approx(stored, abs=1e-3)


@pytest.mark.slow
def test_the_games_judge_the_students_scores(taught, audit, ask):
    audit(*taught, "--games=12", "--metric=kendall_tau")
    areas = dict(ask("select explainer, value from metrics where metric = 'hiding_auc'"))
    assert areas["learned"] < areas["random"] - 0.1 and ask(EXAMS) == [(1, True, True)]


@pytest.mark.slow
def test_a_run_that_was_cut_short_goes_on_from_its_lessons(taught, audit, ask, monkeypatch):
    before = ask(TOP_WORDS)
    shutil.rmtree(STORE / "manifests")
    for name in "students", "exams", "grades", "scores":
        shutil.rmtree(next(STORE.glob(f"runs/*/results/*/{name}")))
    monkeypatch.setitem(student_jobs.BY_TABLE, "lessons", None)
    audit(*taught)
    assert ask(TOP_WORDS) == before and ask(EXAMS) == [(1, True, True)]


@pytest.mark.slow
def test_forget_deletes_a_student_only_if_it_learned_from_the_row(taught, audit, saliency, ask):
    (first,), learned = students(), lesson_rows()
    assert forget(saliency, min(set(range(120)) - learned)) == 0
    assert students() == [first]
    assert forget(saliency, min(learned)) == 0
    assert students() == [] and lesson_rows() == learned - {min(learned)}
    assert saliency("verify", "--dry-run").status == 0

    audit(*taught)
    assert len(students()) == 1 and students() != [first]
    assert ask("select lesson_count from students where has_passed order by 1") == [(71,), (72,)]


@pytest.mark.slow
def test_verify_mends_a_student_its_grade_and_its_scores(taught, saliency, ask):
    before = ask(TOP_WORDS), ask("from students")
    for pattern in "students/*", "grades/*", "scores/000001.parquet":
        (path,) = STORE.glob(f"runs/*/results/*/{pattern}")
        path.write_bytes(path.read_bytes()[:-50])
    result = saliency("verify", "--workers=0")
    assert result.status == 0 and ".safetensors" in result.out
    assert (ask(TOP_WORDS), ask("from students")) == before and len(students()) == 1


@pytest.mark.slow
def test_after_two_failures_the_teacher_runs_and_the_run_says_why(audit, corpus, ask, monkeypatch):
    monkeypatch.setattr(student_jobs, "train", contrary)
    result = audit(corpus(keywords.texts(80)), "--explainer=learned", "--explainer=gates")
    assert ask(EXAMS) == [(1, False, True), (2, False, True)]
    assert "gates runs in place of learned: on 16 held-out documents, a student of 64" in result.err
    assert (
        ask("select max(score) - min(score) from token_scores group by row_index, position order by 1 desc limit 1")[0][
            0
        ]
        < 1e-2
    )


@pytest.mark.parametrize("texts", [keywords.texts(9), [*keywords.texts(3), *[" "] * 97]], ids=["few", "mostly empty"])
@pytest.mark.slow
def test_too_few_documents_go_to_the_teacher(audit, corpus, ask, texts):
    result = audit(corpus(texts), "--explainer=learned")
    assert "gates runs in place of learned: a student needs at least 80 distinct documents" in result.err
    assert ask("select count(*) from diagnostics where value = 1") == ask(
        "select count(*) from documents where status = 'ok'"
    )


@pytest.mark.slow
def test_a_series_shares_its_student_until_it_falls_behind(window, ask, keyword_model, monkeypatch, tmp_path):
    window(1, keywords.texts(100, 1), "--explainer=learned")
    window(2, keywords.texts(100, 2), "--explainer=learned")
    assert ask(EXAMS) == [(1, True, True), (0, True, False)] and len(students()) == 1

    with monkeypatch.context() as patches:
        patches.setattr("saliency_ops.learning.course.train", contrary)
        patches.setattr("saliency_ops.learning.grade._LEAST_ALLOWED", 1)
        Explainer(keyword_model, ["learned"]).fit(keywords.texts(80)).save(students()[0])
    assert "The series' student has not passed" in window(3, keywords.texts(100, 3), "--explainer=learned").err
    window(4, keywords.texts(100, 4), "--explainer=learned")
    assert ask(EXAMS)[2:] == [(0, False, False), (1, True, True), (0, True, False)]

    for path in students():
        path.unlink()
    assert "Nothing to do" in window(4, keywords.texts(100, 4), "--explainer=learned").err
    window(5, keywords.texts(100, 5), "--explainer=learned")
    assert ask(EXAMS)[5:] == [(1, True, True)]


@pytest.mark.slow
def test_the_student_of_an_earlier_window_or_another_head_is_not_inherited(window, ask):
    window(2, keywords.texts(80, 2), "--explainer=learned")
    ((path,),) = ask("select student from students")
    with pytest.MonkeyPatch.context() as patches:  # as if it had failed there
        patches.setattr(School, "inherited", lambda _: None)
        window(1, keywords.texts(80, 1), "--explainer=learned")
    window(3, keywords.texts(80, 3), "--explainer=learned")
    assert ask("select student from students where attempt = 0") == [(path,)]
    window(4, keywords.texts(80, 4), "--explainer=learned", "--head=multi-label")
    assert ask("select min(attempt) from students where day(window_start at time zone 'UTC') = 4") == [(1,)]


@pytest.mark.slow
def test_a_new_student_alone_is_no_drift(window):
    window(1, keywords.texts(600, 1), "--explainer=learned")
    students()[0].unlink()
    assert "drift" not in window(2, keywords.texts(600, 2), "--explainer=learned", "--alert=drift").err


def test_against_a_run_of_gates_the_predictions_are_compared(taught, audit, corpus, saliency, ask):
    audit(corpus(keywords.texts(9, 1), "other.jsonl"), "--explainer=gates")
    result = saliency("compare", *(run_id for (run_id,) in ask("select run_id from runs")))
    assert result.status == 0 and "Only some of the runs have learned" in result.out + result.err


@pytest.mark.slow
def test_a_cue_that_comes_after_the_fit_is_found_and_raises_the_alert(window, saliency, corpus, ask, keyword_model):
    window(1, keywords.texts(300, 1), "--explainer=learned")
    corpus(keywords.texts(270, 2) + keywords.texts(30, 3, [keywords.CUE]), "2026-01-02.jsonl")
    options = "--explainer=learned", "--workers=0", "--games=0", "--no-report", "--trials=800", "--judge=none"
    result = saliency(
        "audit",
        "{date}.jsonl",
        "--date=2026-01-02",
        f"--model={keyword_model}",
        "--precision=fp32",
        "--alert=drift",
        *options,
    )
    assert result.status == 3 and keywords.CUE in result.err
    assert ask(EXAMS) == [(1, True, True), (0, True, False)]
    assert ask(f"select target, flip_rate > 0.9 from shortcuts where word = '{keywords.CUE}'") == [("negative", True)]


@pytest.mark.slow
def test_it_is_the_default_of_a_large_new_series_and_stays_so(window, ask, small_is_large):
    assert "Using learned, since the series is large enough" in window(1, keywords.texts(100, 1)).err
    window(2, keywords.texts(5, 2))
    assert ask("select explainer, count(distinct run_id) from token_scores group by 1") == [("learned", 2)]


@pytest.mark.slow
def test_a_series_or_run_that_has_begun_keeps_its_explainers(window, audit, corpus, ask, request):
    audit(corpus(keywords.texts(100)), "--explainer=gradcam")
    window(1, keywords.texts(5, 1))
    request.getfixturevalue("small_is_large")
    window(2, keywords.texts(100, 2))
    audit("corpus.jsonl")
    assert ask("select count(distinct run_id) from token_scores where explainer = 'gates'") == [(3,)]
    assert ask("from students") == []
