"""Windows, series and backfills: each window has one current run, and no row is explained or counted twice."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from saliency_ops.tasks.audit import worker
from support.rows import assert_same_rows, modified
from support.tiny import reviews

TEXTS = reviews()
DAILY, STORE = "logs/{date}/*.jsonl", Path("saliency-store")
COUNTS = "select strftime(window_start at time zone 'UTC', '%d'), count(*) from documents group by 1 order by 1"


@pytest.fixture
def arrive(corpus):
    def write(day, texts, name="a"):
        Path(f"logs/2026-03-0{day}").mkdir(parents=True, exist_ok=True)
        return corpus(texts, f"logs/2026-03-0{day}/{name}.jsonl")

    return write


@pytest.fixture
def explained(monkeypatch):
    """Counts the documents that reach the model, since it was last called."""
    counts, explain = [], worker.explain

    def counting(model, rows, specs, *rest):
        counts.append(0 if [spec.name for spec in specs] == ["random"] else len(rows))
        return explain(model, rows, specs, *rest)

    monkeypatch.setattr(worker, "explain", counting)
    return lambda: sum(counts.pop() for _ in range(len(counts)))


@pytest.fixture
def backfill(saliency, tiny_model):
    def run(*more, last=3):
        options = "--model", tiny_model, "--workers=0", "--precision=fp32", "--games=0", "--explainer=gradcam"
        options += ("--trials=0",)
        days = "--from=2026-03-01", f"--to=2026-03-0{last}"
        result = saliency("backfill", DAILY, *days, *options, "--no-report", *more)
        result.states = [line[12:].split("  ")[0] for line in result.out.splitlines()[2 : 2 + last]]
        return result

    return run


@pytest.mark.slow
def test_late_data_explains_only_the_new_file_and_counts_nothing_twice(audit, arrive, ask, explained, saliency):
    options = DAILY, "--date=2026-03-01", "--explainer=gradcam", "--games=3", "--shard-size=4"
    arrive(1, TEXTS[:6], "b")
    audit(*options)
    assert explained() == 6
    arrive(1, TEXTS[6:9], "a")  # it sorts first, and so moves every other row
    assert "supersedes" in audit(*options).err
    assert explained() == 3 and ask(COUNTS) == [("01", 9)]
    audit(*options, "--store=clean")
    assert_same_rows(STORE, "clean")
    both = saliency("query", "--superseded", "--format=csv", "select doc_count, is_current from runs order by 1")
    assert both.out.split()[1:] == ["6,False", "9,True"]


@pytest.mark.slow
def test_a_changed_input_a_second_model_and_a_trial_leave_the_series_right(audit, corpus, ask, explained, tiny_models):
    options, shown = ("corpus.jsonl", "--name=reviews", "--explainer=gradcam"), "select doc_count from runs order by 1"
    corpus(TEXTS[:6])
    audit(*options)
    ((first,),), _ = ask("select run_id from runs"), explained()
    corpus([*TEXTS[:2], TEXTS[20], *TEXTS[3:5]])
    audit(*options)
    assert explained() == 1 and ask(shown) == [(5,)]
    audit(*options, "--store=clean")
    assert_same_rows(STORE, "clean")
    audit(*options, "--limit=2")
    assert ask("select doc_count, series_id is null from runs order by 1") == [(2, True), (5, False)]
    audit(*options, "--model", tiny_models("roberta"))
    assert ask("select count(distinct series_id), count(*) from runs where doc_count = 5") == [(2, 2)]
    corpus(TEXTS[:6])
    explained()
    audit(*options)
    assert explained() == 0 and ask(shown) == [(2,), (5,), (6,)] and (first,) in ask("select run_id from runs")


def test_a_timestamp_puts_each_row_in_one_window_of_the_time_zone(audit, corpus, ask):
    times = ["2026-03-01T23:30:00+01:00", "2026-03-01T23:30:00Z", "2026-03-02 00:00:00", "2026-02-28T22:59:59Z"]
    corpus([{"id": index, "text": TEXTS[index], "at": at} for index, at in enumerate(times)])
    options = "corpus.jsonl", "--timestamp=at", "--timezone=Europe/Berlin", "--id=id", "--explainer=gradcam"
    for day in ("2026-03-01", "2026-03-02"):
        audit(*options, f"--date={day}")
    assert ask("select doc_id, window_start from documents order by 1") == [
        ("0", datetime(2026, 2, 28, 23, tzinfo=UTC)),
        ("1", datetime(2026, 3, 1, 23, tzinfo=UTC)),
        ("2", datetime(2026, 3, 1, 23, tzinfo=UTC)),
    ]
    with pytest.raises(AssertionError, match="The window 2026-03-03 has no data"):
        audit(*options, "--date=2026-03-03")
    with pytest.raises(AssertionError, match="Start another series with --name"):
        audit(*options, "--date=2026-03-01", "--window=week")


def test_later_windows_inherit_the_layer_and_the_idf(audit, arrive, ask):
    for day in (1, 2):
        arrive(day, TEXTS[day * 10 :][: 2 + day])
        result = audit(DAILY, f"--date=2026-03-0{day}", "--explainer=decoded-gradcam", "--idf=corpus")
    assert "3 texts of the series' first run" in result.err
    assert ask("select count(distinct run_id), count(distinct explainer) from class_words") == [(2, 1)]
    shared = ask("select count(distinct idf) from class_words group by word having count(distinct run_id) = 2")
    assert shared and set(shared) == {(1,)}


@pytest.mark.slow
def test_a_backfill_loads_the_model_once_and_does_only_what_is_missing(backfill, arrive, ask, explained, monkeypatch):
    loads, load = [], worker.load_checkpoint
    monkeypatch.setattr(worker, "load_checkpoint", lambda source: loads.append(source) or load(source))
    arrive(1, TEXTS[:3]), arrive(3, TEXTS[3:5])
    assert backfill("--dry-run").states == ["to do", "no data", "to do"] and not STORE.exists()
    loads.clear(), explained()  # those of the estimate
    assert backfill().states == ["done", "no data", "done"] and len(loads) == 1 and explained() == 5

    arrive(4, TEXTS[5:9])
    before = modified(STORE, "**/*")
    assert backfill("--dry-run", last=4).states == ["up to date", "no data", "up to date", "to do"]
    assert backfill("--dry-run", "--explainer=gates").out.splitlines()[2].endswith("  gates")
    assert modified(STORE, "**/*") == before and explained()
    assert backfill(last=4).states == ["up to date", "no data", "up to date", "done"] and explained() == 4

    before = modified(STORE)
    assert backfill("--explainer=gates", last=4).states == ["done", "no data", "done", "done"]
    assert before.items() <= modified(STORE).items()
    assert ask(COUNTS) == [("01", 3), ("03", 2), ("04", 4)]
    assert ask("select count(distinct (run_id, doc_id)) from token_scores group by method") == [(9,), (9,)]


def test_a_backfill_carries_on_past_a_failed_window_and_lists_it(backfill, arrive, ask):
    arrive(1, TEXTS[:3]), arrive(3, TEXTS[3:5])
    arrive(2, [{"price": 1, "weight": 2}])
    result = backfill()
    assert (result.status, result.states) == (1, ["done", "failed", "done"])
    assert "1 of 3 windows failed" in result.err and "2026-03-02/a.jsonl" in result.out
    arrive(2, TEXTS[5:6])
    assert backfill().states == ["up to date", "done", "up to date"]
    assert ask(COUNTS) == [("01", 3), ("02", 1), ("03", 2)]
