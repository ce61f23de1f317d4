"""The answers that production logged, against those of the audited model."""

import random

import pytest

from support import keywords

FINDING = "select severity, doc_count, impact, message, advice from findings where kind = 'served-mismatch'"
SERVED = "select served from documents order by row_index"


def other_than(label):
    return keywords.CLASSES[keywords.CLASSES.index(label) - 1]


def logs(count, is_wrong, column="prediction"):
    """The keyword model is right on every row, so production differs from it exactly where production is wrong."""
    rows = []
    for index, row in enumerate(keywords.rows(count)):
        row = {"text": row["text"], "label": row["label"], "timestamp": f"2026-03-0{index % 4 + 1}T10:00:00"}
        rows.append(row | {column: other_than(row["label"]) if is_wrong(index, row) else row["label"]})
    return rows


@pytest.fixture
def audited(audit, keyword_model, corpus):
    def run(rows, *options, **how):
        return audit(corpus(rows), "--model", keyword_model, "--explainer=grad-x-activation", *options, **how)

    return run


@pytest.mark.slow
def test_a_day_on_which_production_differed_is_a_finding_with_both_accuracies(audited, ask, tmp_path):
    result = audited(logs(40, lambda index, _: index % 4 == 2), summary=True, report=True)
    ((severity, count, impact, message, advice),) = ask(FINDING)
    assert (severity, count, impact) == ("high", 10, 0.25)
    assert message == (
        "Production answered otherwise than this model on 10 of 40 logged rows. It was right on 75.0% of the 40 with a"
        " label, and this model on 100.0%. They differ on 10 of the 10 rows of 2026-03-03, and on 0 of the other 30."
    )
    assert "which model served" in advice and "from the column 'prediction'" in result.err
    assert "Accuracy is 1.000 on 40 labelled rows. The answers that production logged have 0.750 on 40.\n" in result.out
    page = next(tmp_path.glob("saliency-store/runs/*/report.html")).read_text()
    assert "logged answers are right on 75" in page and "Production answered" in page


@pytest.mark.parametrize("trait", ["of more than 8 tokens", "that have capital letters", "that were served as neutral"])
def test_the_finding_names_what_the_rows_share(audited, ask, trait):
    rows = logs(80, lambda *_: False)
    for index, row in enumerate(rows):
        row["text"] = row["text"].capitalize() if index % 3 == 0 else row["text"]
        if ("tokens" in trait and len(row["text"].split()) + 2 > 8) or ("capital" in trait and index % 3 == 0):
            row["prediction"] = other_than(row["label"])
        elif "neutral" in trait and index % 5 < 2:
            row["prediction"] = "neutral"
    audited(rows)
    assert f" rows {trait}, and on 0 of the other" in ask(FINDING)[0][3]


def test_rows_that_share_nothing_get_no_story(audited, ask):
    chosen = random.Random(0).sample(range(80), 20)
    audited(logs(80, lambda index, _: index in chosen))
    assert "on 20 of 80" in (message := ask(FINDING)[0][3]) and "They differ" not in message


def test_answers_that_agree_are_a_check_and_no_finding(audited, ask):
    rows = logs(12, lambda *_: False, "answer")
    spelled = [row | {"answer": keywords.CLASSES.index(row["answer"])} for row in rows[:6]]
    spelled += [row | {"answer": row["answer"].upper()} for row in rows[6:11]] + [rows[11] | {"answer": None}]
    audited(spelled, "--served=answer")
    assert ask(SERVED) == [(row["label"],) for row in rows[:11]] + [(None,)]
    assert ask(FINDING) == []
    assert ask("select message from checks where kind like 'served%'") == [
        ("11 of 11 logged answers are this model's",)
    ]


def test_served_answers_change_neither_the_runs_id_nor_its_scores(audited, ask):
    rows = logs(12, lambda index, _: index < 6)
    audited(rows, "--served=none")
    before = ask("select run_id from runs")
    assert ask(SERVED) == [(None,)] * 12
    assert "Explaining" not in audited(rows).err
    assert ask("select run_id from runs") == before and ask(SERVED) == [(row["prediction"],) for row in rows]
    assert "Nothing to do" in audited(rows).err
    audited(rows, "--served=none")
    assert ask(SERVED) == [(None,)] * 12


def test_a_column_of_answers_named_label_is_not_taken_for_the_labels(audited, ask):
    audited([{"text": row["text"], "label": row["label"]} for row in logs(4, lambda *_: False)], "--served=label")
    assert ask("select count(served), count(label) from documents") == [(4, 0)]


def test_a_column_that_holds_no_classes_is_dropped_if_guessed_and_refused_if_named(
    audited, ask, saliency, keyword_model
):
    assert "not used" in audited([row | {"prediction": 0.93} for row in logs(4, lambda *_: False)]).err
    assert ask(SERVED) == [(None,)] * 4
    result = saliency("audit", "corpus.jsonl", "--model", keyword_model, "--workers=0", "--served=prediction")
    assert result.status == 2 and "--served prediction cannot be used" in result.err


def test_guessed_indexes_that_a_label_map_would_turn_round_are_not_used(audited, ask):
    rows = [row | {"prediction": 0} for row in logs(4, lambda *_: False)]
    assert "may or may not follow --label-map" in audited(rows, "--label-map=0=positive").err
    assert ask(SERVED) == [(None,)] * 4


def test_served_answers_are_erased_and_repaired(audited, ask, saliency, tmp_path):
    rows = logs(6, lambda index, _: index < 3)
    audited(rows)
    (tmp_path / "ids").write_text("corpus.jsonl:1")
    assert saliency("forget", "--ids=ids").status == 0
    (file,) = tmp_path.glob("saliency-store/runs/*/served/**/*.parquet")
    assert ask(f"select min(row_index) from '{file}'") == [(1,)]
    file.write_bytes(b"torn")
    assert saliency("verify", "--workers=0").status == 0
    assert ask(SERVED) == [(row["prediction"],) for row in rows[1:]]


@pytest.mark.slow
def test_answers_that_are_no_class_differ(audited, ask):
    rows = logs(10, lambda *_: False)
    for row, answer in zip(rows, ["needs_review"] * 3 + ["call 555-0143", "NA", ""], strict=False):
        row["prediction"] = answer
    audited(rows)
    assert ask(SERVED)[:6] == [("needs_review",)] * 3 + [("(other)",), (None,), (None,)]
    assert "on 4 of 8 logged rows. It was right on 50.0%" in ask(FINDING)[0][3]


def test_a_pipelines_output_is_read_by_its_label(audited, ask):
    rows = logs(3, lambda *_: False)
    for row, form in zip(rows, [dict, lambda each: [each], lambda each: str([each])], strict=True):
        row["prediction"] = form({"label": row["label"], "score": 0.9})
    audited(rows)
    assert ask(SERVED) == [(row["label"],) for row in rows]


def test_an_empty_answer_is_no_class_where_a_row_can_have_several(audited, ask):
    answers = ["positive;negative", "", "neutral"]
    audited([{"text": "a film", "prediction": each} for each in answers], "--head=multi-label")
    assert ask(SERVED) == [("negative, positive",), ("",), ("neutral",)]
