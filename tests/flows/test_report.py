"""The report of a real audit: in the store, and from `saliency report`."""

import re
from pathlib import Path

import pytest
from pytest import approx

from saliency_ops.tasks.compare import series
from support import tiny
from support.pages import Page
from support.stores import document, write_run


@pytest.mark.slow
def test_a_report_follows_forget_and_prune(audit, saliency, corpus):
    name = corpus([{"id": f"d{row}", "text": f"a good film {name}"} for row, name in enumerate("uvw")])

    def report():
        result = audit(name, "--explainer=gates", "--id=id", "--min-doc-count=1", report=True, summary=True)
        return (path := Path(result.out.rpartition("Report: ")[2].strip())), Page(path.read_text())

    path, page = report()
    assert "d1" in page.texts("bdi")
    Path("ids").write_text("d1")
    assert saliency("forget", "--ids=ids").status == 0 and not path.exists()
    assert {"d0", "d1", "d2"} & {*(page := report()[1]).texts("bdi")} == {"d0", "d2"}
    assert saliency("prune", "--keep-tokens=0", "--grace=0").status == 0 and not path.exists()
    pruned = report()[1]
    assert "This run's token rows were pruned, so the report has its totals and no texts." in pruned.notes()
    assert pruned.notes()[1] == page.notes()[1] and "relies most on" in page.notes()[1]
    assert not pruned.soup.select("[data-mention], .passage")


@pytest.mark.slow
def test_forget_reaches_a_word_that_a_later_windows_trend_names(audit, saliency, corpus):
    days = [tiny.reviews()[70:74], [f"{text} zorblax" for text in tiny.reviews()[:40]], tiny.reviews()[40:70]]
    options = "--explainer=gates", "--target=positive", "--id=id"
    reports = []
    for day, texts in enumerate(days, 1):
        corpus([{"id": f"{day}-{row}", "text": text} for row, text in enumerate(texts)], f"2026-03-0{day}.jsonl")
        result = audit("{date}.jsonl", f"--date=2026-03-0{day}", *options, report=True, summary=True)
        reports.append(Path(result.out.rpartition("Report: ")[2].strip()))
    assert ["zorblax" in each.read_text() for each in reports] == [False, True, True]
    Path("ids").write_text("\n".join(f"2-{row}" for row in range(40)))
    assert saliency("forget", "--ids=ids").status == 0
    assert [each.exists() for each in reports] == [True, False, False]
    assert saliency("report", "--run", reports[2].parent.name, "--out=again.html").status == 0
    assert "zorblax" not in Path("again.html").read_text()


@pytest.mark.slow
def test_each_window_has_a_report_with_its_alerts_and_the_trend(saliency, corpus, ask, tiny_model):
    corpus(tiny.reviews()[:30], "2026-03-01.jsonl")
    corpus([f"{text} zorblax" for text in tiny.reviews()[30:70]], "2026-03-02.jsonl")
    options = "--from=2026-03-01 --to=2026-03-02 --timezone=Asia/Kolkata --workers=0 --games=0 --explainer=gates"
    options += " --trials=0"
    alerted = "--alert=drift", "--target=positive"
    result = saliency("backfill", "{date}.jsonl", "--model", tiny_model, *alerted, *options.split())
    assert result.status == 3
    first, second = (Page(Path(line.split()[-1]).read_text()) for line in result.out.splitlines()[2:4])
    assert not {"alerts", "trend"} & {*first.sections()}
    assert "2026-03-02 00:00 to 2026-03-03 00:00 Asia/Kolkata" in second.texts(".facts span")
    assert "The alert drift fired." in [note.removeprefix("! ") for note in second.notes()]
    assert any("“zorblax”" in message and "more frequent" in message for _, message in second.rows("alerts"))
    latest, earliest = second.rows("trend")
    assert earliest == ["2026-03-01", "30", "No window comes before it."]
    assert latest[:2] == ["2026-03-02", "40"] and "“zorblax”" in latest[2]
    rates = ask("select avg((predicted = 'positive')::int) from documents group by window_start order by window_start")
    shown = [(row["window"], row["rate"]) for row in second.charts("Predicted for")[0] if row["class"] == "positive"]
    assert shown == [(f"2026-03-0{day}", approx(rate, abs=1e-3)) for day, (rate,) in enumerate(rates, 1)]
    run_id = result.out.splitlines()[3].split()[2]
    assert saliency("report", "--run", run_id, "--min-doc-count=51", "--out=strict.html").status == 0
    strict = Page(Path("strict.html").read_text())
    assert "zorblax" not in str([strict.rows("trend"), strict.charts("Word cloud")])


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    store = write_run(tmp_path_factory.mktemp("store"), [document("good", "a", [1])], run_id="run1")
    return write_run(store, [document("bad", "b", [1])], run_id="run2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--store absent", "There is no store at absent"),
        ("--run run", "could be any of 2 runs"),
        ("--run rum1", "Did you mean 'run1'"),
        ("--out notes.txt", "must name a local .html file"),
        ("--out s3://bucket/report.html", "must name a local .html file"),
        ("--out notes.txt/report.html", "cannot be written"),
        ("--min-doc-count 0", "at least 1"),
    ],
)
def test_bad_usage_gets_one_line(saliency, two_runs, arguments, message):
    Path("notes.txt").touch()
    result = saliency("report", "--store", two_runs, *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1) and message in result.err


@pytest.mark.slow
def test_a_real_audit_shows_no_contact_detail_before_or_after_its_tokens_are_pruned(
    audit, saliency, corpus, prefect_server
):
    from prefect.client.orchestration import get_client

    contact = "mail zelda.quux@corp.example or call +1 (555) 010-2233"
    rows = [{"text": f"{text} {contact}" if row < 10 else text} for row, text in enumerate(tiny.reviews()[:20])]
    rows = [each | {"from": "zelda.quux@corp.example" if row < 10 else "shop"} for row, each in enumerate(rows)]
    name = corpus([*rows, {"text": "=1+1 awful awful", "from": "shop"}])
    options = "--explainer=gates", "--explainer=attcat:terms=layers", "--keep=from", "--min-doc-count=1", "--games=4"
    for is_pruned in False, True:
        summary = audit(name, *options, "--where=text != 'zelda.quux@corp.example'", report=True, summary=True).out
        page = Page(Path(summary.rpartition("Report: ")[2].strip()).read_text())
        with get_client(sync_client=True) as client:
            artifacts = str([each.data for each in client.read_artifacts()])
        shown = f"{summary} {artifacts} {page.soup.body}"
        assert not re.findall(
            r"zelda|quux|(?<![\w.:-])(?:555|010|2233)\b(?![.,]\d)", re.sub(r'mention[-=":]+\d+', "", shown)
        )
        assert "Top words" in artifacts and bool(page.texts(".passage")) != is_pruned
        assert is_pruned or "=1+1 awful awful" in page.texts(".passage")
        assert saliency("prune", "--keep-tokens=0", "--grace=0").status == 0


@pytest.mark.slow
def test_a_backfills_reports_compare_each_window_once_and_again_when_its_labels_change(
    saliency, corpus, tiny_model, monkeypatch
):
    for day in 1, 2, 3:
        rows = [{"id": f"{day}-{row}", "text": text} for row, text in enumerate(tiny.reviews()[10 * day :][: 7 + day])]
        corpus(rows, f"2026-03-0{day}.jsonl")
    compared, compare_sides = [], series.compare_sides
    monkeypatch.setattr(
        series, "compare_sides", lambda *given: compared.append(len(given[1].baseline)) or compare_sides(*given)
    )
    options = "--from=2026-03-01 --to=2026-03-03 --workers=0 --games=0 --trials=0 --explainer=gradcam --id=id"
    result = saliency("backfill", "{date}.jsonl", "--model", tiny_model, *options.split())
    last = Page(Path(result.out.splitlines()[4].split()[-1]).read_text())
    assert [row[:2] for row in last.rows("trend")] == [["2026-03-03", "10"], ["2026-03-02", "9"], ["2026-03-01", "8"]]
    assert compared == [1, 2]
    labels = corpus([{"id": "2-0", "label": "positive"}], "labels.jsonl")
    assert saliency("label", labels, "--id=id", "--no-report").status == saliency("report").status == 0
    assert compared == [1, 2, 1, 2]
