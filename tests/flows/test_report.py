"""The report of a real audit: in the store, from `saliency report`, and in Chromium."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from pytest import approx

from saliency_ops.flows.cli import main
from support import architectures, tiny
from support.pages import Page
from support.stores import document, write_run

ATTACK = "</script><img src=x onerror=\"document.title='owned'\">"
TYPED = f"a<b <!-- x --> <b>hi</b> &amp; {ATTACK}"
WIDTHS = (1200, 360)
QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH: install it, or set CHROMIUM to the program")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{each}" for each in QUIET.split())]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@contextmanager
def opened(browser, path, width):
    """The page with its charts drawn. In the end it must have logged nothing, fetched nothing and fitted its window."""
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    page.goto(path.resolve().as_uri())
    wait_for_charts(page)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert events == [path.resolve().as_uri()]
    page.close()


def wait_for_charts(page):
    """One that is not drawn yet may have no height, which Playwright counts as hidden."""
    page.locator(".chart:not([data-width], [hidden] *)").first.wait_for(state="detached", timeout=120_000)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, orchestration, slow_to_make):
    """The report of an audit that stores all it can, with markup wherever a user's text can go."""
    root, classes = tmp_path_factory.mktemp("hostile"), (ATTACK, "it's <u>")
    rows = [
        {"id": f"<i>{row}</i>", "text": text, "label": classes[row % 2], "<s>": [ATTACK, "{{x}}' \""][row % 3 == 0]}
        for row, text in enumerate([TYPED] * 4 + [f"{TYPED} {text}" for text in tiny.reviews()[:20]] + [""])
    ]
    (root / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = "--workers=0 --precision=fp32 --games=4 --id=id --keep=<s> --min-doc-count=1 --metric=aopc"
    explainers = ["gates", "attcat:terms=layers", "decoded-gradcam:layer=1", "decoded-gradcam:layer=2"]
    arguments = [
        *("audit", root / "corpus.jsonl", "--model", tiny.build(root, classes=classes), "--store", root / "store"),
        *("--name", ATTACK, "--target=predicted", "--target=label", *options.split()),
        *(f"--explainer={each}" for each in explainers),
    ]
    with pytest.MonkeyPatch.context() as patch, orchestration.plain_calls():
        patch.setenv("SALIENCY_CACHE", str(slow_to_make))
        assert main(list(map(str, arguments))) == 0
    (path,) = root.glob("store/runs/*/report.html")
    return path


@pytest.mark.slow
@pytest.mark.parametrize("width", WIDTHS)
def test_in_chromium_every_chart_is_drawn_and_markup_is_inert(browser, hostile, width):
    with opened(browser, hostile, width) as page:
        assert page.locator("section > h2").all_inner_texts() == [
            *("Findings", "Words", "Shortcuts", "Predictions", "Errors", "Slices", "Faithfulness", "Overlap"),
            *("Examples", "Layers", "Coverage", "Settings"),
        ]
        assert page.locator("#layers h3").all_inner_texts() == [
            "Scores by layer",
            "Layer sweep",
            "How well each layer decodes",
        ]
        page.locator("#words .choices button").nth(1).click()
        wait_for_charts(page)
        marks = page.locator(".chart:visible").evaluate_all(
            "charts => charts.map(chart => chart.querySelectorAll('.role-mark > *').length)"
        )
        assert len(marks) > 15 and min(marks) > 0
        page.locator("[aria-label='Accuracy by slice'] .mark-symbol > path").first.hover()
        assert ATTACK in page.locator("#vg-tooltip-element").inner_text()
        assert page.locator("h1").inner_text() == ATTACK and page.title() == f"Saliency report: {ATTACK}"
        assert all(each.startswith(TYPED) for each in page.locator("#examples .passage").all_inner_texts())
        assert page.locator("#examples .passage").count() and not page.locator("img, s, main u").count()


@pytest.mark.slow
def test_in_chromium_a_word_leads_to_its_documents_from_a_sentence_a_cloud_and_a_bar(browser, hostile, ask):
    with opened(browser, hostile, WIDTHS[0]) as page:
        dialog = page.get_by_role("dialog")
        for place in "#findings button", "[aria-label='Word cloud'] text", "[aria-label='Top words'] text[tabindex]":
            word = page.locator(f"{place}:visible").first
            word.press("Enter") if "Top" in place else word.click()
            assert dialog.locator("h2").inner_text() == word.text_content()
            assert {each.lower() for each in dialog.locator(".passage b").all_inner_texts()} == {word.text_content()}
            ranked = ask(dialog.locator("pre").text_content(), hostile.parents[2])
            best = {doc_id: score for doc_id, score, _ in reversed(ranked)}
            shown = [best[each] for each in dialog.locator(".heading bdi").all_inner_texts()]
            assert shown == sorted(best.values(), reverse=True)[:5]
            page.keyboard.press("Escape")
            assert dialog.is_hidden()


@pytest.mark.slow
def test_in_chromium_images_have_their_heat_maps(browser, audit, tmp_path):
    for seed in range(6):
        (folder := Path("photos", ("negative", "positive")[seed % 2])).mkdir(parents=True, exist_ok=True)
        architectures.picture(seed).save(folder / f"{seed}.png")
    model = architectures.build(tmp_path / "vit", "ViT")[0]
    result = audit("photos", "--model", model, "--games=2", "--explainer=gates", report=True)
    with opened(browser, Path(result.out.rpartition("Report: ")[2].strip()), WIDTHS[1]) as page:
        for card in page.locator("#images .card").all():
            assert card.locator("h5").all_inner_texts() == ["image", "gates"]
        assert set(page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")) == {240}
        assert page.locator("[aria-label='Mean score by patch']").first.locator(".mark-rect.role-mark > *").count() == 9


@pytest.mark.slow
def test_the_command_writes_the_same_page_as_the_audit(saliency, hostile):
    result = saliency("report", "--store", hostile.parents[2], "--run", hostile.parent.name[:6])
    assert result.out == f"saliency-report-{hostile.parent.name}.html\n"
    assert Path(result.out.strip()).read_bytes() == hostile.read_bytes()
    assert Page(hostile.read_text()).rows("coverage")[-1] == ["skipped", "1", "the text is empty", "24"]


def test_a_report_follows_forget_and_prune(audit, saliency, corpus):
    name = corpus([{"id": f"d{row}", "text": f"a good film {name}"} for row, name in enumerate("uvw")])

    def report():
        result = audit(name, "--explainer=gates", "--id=id", "--min-doc-count=1", report=True)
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
        result = audit("{date}.jsonl", f"--date=2026-03-0{day}", *options, report=True)
        reports.append(Path(result.out.rpartition("Report: ")[2].strip()))
    assert ["zorblax" in each.read_text() for each in reports] == [False, True, True]
    Path("ids").write_text("\n".join(f"2-{row}" for row in range(40)))
    assert saliency("forget", "--ids=ids").status == 0
    assert [each.exists() for each in reports] == [True, False, False]
    assert saliency("report", "--run", reports[2].parent.name, "--out=again.html").status == 0
    assert "zorblax" not in Path("again.html").read_text()


def test_each_window_has_a_report_with_its_alerts_and_the_trend(saliency, corpus, ask, tiny_model):
    corpus(tiny.reviews()[:30], "2026-03-01.jsonl")
    corpus([f"{text} zorblax" for text in tiny.reviews()[30:70]], "2026-03-02.jsonl")
    options = "--from=2026-03-01 --to=2026-03-02 --timezone=Asia/Kolkata --workers=0 --games=0 --explainer=gates"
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
        summary = audit(name, *options, "--where=text != 'zelda.quux@corp.example'", report=True).out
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
