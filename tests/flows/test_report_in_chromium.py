"""Reports as a reader meets them: one of a real audit, full of markup, and one of a store made by hand."""

import json
import re
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pytest import approx

from saliency_ops.flows.cli import main
from saliency_ops.tasks.report import ReportInputs, render_report
from saliency_ops.tasks.store import Store, newest_manifest
from support import architectures, tiny
from support.browsers import chromium
from support.pages import Page
from support.stores import document, write_run
from support.verdicts import check, finding, pretend

pytestmark = pytest.mark.slow

ATTACK = "</script><img src=x onerror=\"document.title='owned'\">"
TYPED = f"a<b <!-- x --> <b>hi</b> &amp; {ATTACK}"
WIDTHS = (1200, 390)
A4_WIDTH = 718  # pixels, inside the margins
EXPORT = "saliency export counterexamples train.csv --out more.csv --run run"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@contextmanager
def opened(browser, path, width):
    """The page with its charts drawn. In the end it must have logged nothing, fetched nothing and fitted its window."""
    page, events = browser.new_page(viewport={"width": width, "height": 600}), []
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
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
    page.locator(".chart:not([data-width])").first.wait_for(state="detached", timeout=120_000)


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


def test_every_chart_is_drawn_and_markup_is_inert(browser, hostile):
    with opened(browser, hostile, WIDTHS[0]) as page:
        assert page.locator("section > h2").all_inner_texts()[1:] == [
            *("Words", "Shortcuts", "Predictions", "Errors", "Slices", "Faithfulness", "Overlap"),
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


def test_a_word_leads_to_its_documents_from_a_sentence_a_cloud_and_a_bar(browser, hostile, ask):
    with opened(browser, hostile, WIDTHS[0]) as page:
        dialog = page.get_by_role("dialog")
        for place in "#notes button", "[aria-label='Word cloud'] text", "[aria-label='Top words'] text[tabindex]":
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
            page.wait_for_function("() => history.state === null")


def test_images_have_their_heat_maps(browser, audit, tmp_path):
    for seed in range(6):
        (folder := Path("photos", ("negative", "positive")[seed % 2])).mkdir(parents=True, exist_ok=True)
        architectures.picture(seed).save(folder / f"{seed}.png")
    model = architectures.build(tmp_path / "vit", "ViT")[0]
    result = audit("photos", "--model", model, "--games=2", "--explainer=gates", report=True, summary=True)
    with opened(browser, Path(result.out.rpartition("Report: ")[2].strip()), WIDTHS[1]) as page:
        for card in page.locator("#images .card").all():
            assert card.locator("h5").all_inner_texts() == ["image", "gates"]
        assert set(page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")) == {240}
        assert page.locator("[aria-label='Mean score by patch']").first.locator(".mark-rect.role-mark > *").count() == 9


def test_the_command_writes_the_same_page_as_the_audit(saliency, hostile):
    result = saliency("report", "--store", hostile.parents[2], "--run", hostile.parent.name[:6])
    assert result.out == f"saliency-report-{hostile.parent.name}.html\n"
    assert Path(result.out.strip()).read_bytes() == hostile.read_bytes()
    assert Page(hostile.read_text()).rows("coverage")[-1] == ["skipped", "1", "the text is empty", "24"]


def day(odd_word, odd_count):
    """Class a has a rare word that outweighs all others, and both classes have mistakes."""
    shop, web = {"source": "shop", "size": "small"}, {"source": "web", "size": "large"}
    wrong = [document(f"{odd_word} bad news", "a", [5, -2, 0.01], "b", web) for _ in range(odd_count)]
    return [
        *(each | {"probability": 0.6 + number / 100} for number, each in enumerate(wrong)),
        document("good dull film", "b", [-1, 4, 1], "a", shop) | {"probability": 0.99},
        document("zebediah film", "a", [900, 1], "a", shop),
        *[document("good film", "a", [3, 1], "a", shop)] * 14,
        *[document("bad film" + " and so on" * 20, "b", [300, 1, *[0.5] * 60], "b", shop)] * 14,
    ]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The last of three daily windows: its report's path, and its inputs."""
    root, manifests = tmp_path_factory.mktemp("made"), []
    runs = {"one": day("x", 3), "two": day("y", 5), "run": day("thursday", 12)}
    for number, (run_id, documents) in enumerate(runs.items()):
        write_run(root, documents, run_id=run_id, settings={"trials": 400})
        start, end = (datetime(2026, 3, number + days, tzinfo=UTC) for days in (1, 2))
        manifest = newest_manifest(Store.at(root), run_id)
        window = {"series_id": "series", "window_start": start, "window_end": end}
        manifests.append(manifest.model_copy(update={"run": manifest.run.model_copy(update=window)}))
    inputs = ReportInputs(Store.at(root), manifests[-1], manifests[:-1], 3)
    found = [
        finding("It reads “thursday” as a.", cue="thursday", examples=[11, 3, 5], command=EXPORT),
        finding("It fails where “source = web”.", "medium", "weak-slice", "source = web", [0], target=None),
    ]
    with pytest.MonkeyPatch.context() as patch:
        pretend(patch, findings=found, checks=[check("artefact", 9, "9 cues"), check("identity", 0, "no names")])
        (root / "report.html").write_text(render_report(inputs))
    return root / "report.html", inputs


@pytest.fixture(scope="module")
def page(browser, made):
    with opened(browser, made[0], WIDTHS[0]) as shown:
        yield shown


def answers(inputs, place):
    """The rows of each query that a figure or a problem shows."""
    with inputs.open_series() as views:
        return [views.execute(query).fetchall() for query in place.locator(".sql pre").all_text_contents()]


def copied(page, button):
    button.click()
    button.get_by_text("Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def test_the_page_opens_with_one_entry_a_problem_and_a_command_to_copy(page, made):
    assert page.locator("main h2").first.inner_text() == "2 problems"
    assert page.locator(".severity").all_inner_texts() == ["HIGH", "MEDIUM"]
    first = page.locator(".problem").first
    assert first.locator("h3, .advice").all_inner_texts() == ["It reads “thursday” as a.", "Retrain it."]
    assert copied(page, first.get_by_label("Copy the command")) == f"{EXPORT} --store {made[0].parent}"
    first.get_by_text("1 more example").click()
    assert first.locator(".heading bdi").all_inner_texts() == ["d11", "d3", "d5"]
    assert first.locator(".passage:visible").all_inner_texts() == ["thursday bad news"] * 3
    assert [doc_id for _, doc_id, *_ in answers(made[1], first)[1]] == ["d11", "d3", "d5"]
    assert page.locator(".checks dd").all_inner_texts()[:2] == ["9 cues", "Not tested: no names"]
    assert not [each for each in page.locator("#notes .warning").all_inner_texts() if "thursday" in each]


def test_no_sentence_calls_a_word_first_that_a_rare_one_outweighs(page):
    sentences = page.locator("#notes li").all_inner_texts()
    (about_a,), (about_b,) = ([each for each in sentences if each.startswith(f"For {name} ")] for name in "ab")
    assert "relies most" not in about_a and "thursday, good, film and news. Once rare words are counted" in about_a
    assert "they rank from 2 to 5" in about_a and about_b.startswith("For b the model relies most on bad, ")


def test_the_surest_mistakes_are_listed_with_their_words_and_the_sql_gives_the_rest(page, made):
    listed = page.locator("#errors figure").first
    assert listed.locator("h3").inner_text() == "13 wrong predictions"
    surest = ["d12", *(f"d{number}" for number in range(11, -1, -1))]
    assert listed.locator(".heading bdi").all_inner_texts() == surest[:10]
    assert listed.locator(".score").all_inner_texts()[:2] == ["For b: dull film", "For a: thursday news"]
    assert [doc_id for _, doc_id, *_ in answers(made[1], listed)[0]] == surest
    assert page.locator("#errors h4").all_inner_texts() == ["Wrongly a: 12 documents", "Wrongly b: 1 document"]


def test_an_opened_word_has_a_colour_a_key_and_its_score_and_back_closes_it(page):
    dialog, address = page.get_by_role("dialog"), page.url
    page.locator("#notes button", has_text="news").first.click()
    assert dialog.locator(".key mark").all_inner_texts() == ["for the class", "against it"]
    assert dialog.locator(".passage b > mark").all_inner_texts() == ["news"] * 5
    assert dialog.locator(".score").first.inner_text() == "It scores +0.01 here, 0.2% of the text's largest score."
    page.go_back()
    dialog.wait_for(state="hidden")
    assert page.url == address and page.locator("h1").is_visible()
    page.locator("#notes button").first.click()
    dialog.get_by_text("Close").click()
    page.wait_for_function("() => history.state === null")  # so the next Back is not spent on a closed dialog


def test_the_trends_accuracy_has_its_own_colour_and_its_sql_gives_every_figure(page, made):
    def colours(title):
        lines = page.locator(f"#trend [aria-label^='{title}'] .mark-line path")
        return set(lines.evaluate_all("lines => lines.map(line => getComputedStyle(line).stroke)"))

    assert len(colours("Predicted for")) == 2 and len(colours("Accuracy") - colours("Predicted for") - {"none"}) == 1
    shares, drifts = answers(made[1], page.locator("#trend"))
    charts = Page(made[0].read_text()).charts
    assert [row["drift"] for row in charts("Drift")[0]] == approx([row[-1] for row in drifts], rel=1e-3, abs=1e-9)
    assert len(drifts) == 4 and max(row[-1] for row in drifts) > 0.1
    assert [row[-1] for row in shares[::2]] == approx([29 / 33, 29 / 35, 29 / 42])
    assert page.locator("#trend .command pre").inner_text().startswith("saliency compare one..two run --store ")


def test_a_figures_sql_can_be_copied_or_selected_alone(page):
    figure = page.locator("#words figure").first
    figure.get_by_text("SQL", exact=True).click()
    query = figure.locator("pre").text_content()
    assert query.startswith("select target, word") and copied(page, figure.get_by_label("Copy the SQL")) == query
    page.evaluate("getSelection().empty()")
    figure.locator("pre").press("ControlOrMeta+a")
    assert page.evaluate("getSelection().toString()").strip() == query


def test_slices_are_sorted_with_their_numbers_and_a_sentence(page):
    page.locator("#slices").get_by_role("button", name="source").click()
    figure = page.locator("#slices figure:visible")
    assert "the accuracy runs from 0% of 12 for web to 96.7% of 30 for shop." in figure.locator(".spread").inner_text()
    rows = [row.locator("td").all_inner_texts()[:4] for row in figure.locator("tbody tr").all()]
    assert rows == [["web", "12", "12", "0% 0 to 24"], ["shop", "30", "30", "96.7% 83 to 99"]]


def test_the_dark_theme_is_legible_and_a_printout_stays_light(page):
    def brightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{style}")
        return sum(map(float, re.findall(r"[\d.]+", colour)[:3])) / 3

    inks = [("h1", "color"), (".problem h3", "color"), ("#notes a", "color"), (".role-axis-label text", "fill")]
    inks += [("[aria-label='Word cloud'] text", "fill"), ("[aria-label='Top words'] text[tabindex]", "fill")]
    for media, is_dark in ("screen", True), ("print", False):
        page.emulate_media(media=media, color_scheme="dark")
        paper = brightness("body", "backgroundColor")
        assert (paper < 50) == is_dark and all(abs(brightness(*each) - paper) > 120 for each in inks)
    page.emulate_media(media="screen", color_scheme="light")


def test_on_a_phone_every_link_shows_every_word_takes_the_focus_and_close_stays_in_view(browser, hostile):
    with opened(browser, hostile, WIDTHS[1]) as page:
        edges = page.locator("nav a").evaluate_all("links => links.map(link => link.getBoundingClientRect().right)")
        assert len(edges) == page.locator("section").count() and max(edges) <= WIDTHS[1]
        words = page.locator("[aria-label='Word cloud']:visible").first.locator("text")
        words.first.focus()
        reached = []
        for _ in range(words.count()):
            reached.append(page.locator(":focus").text_content())
            page.keyboard.press("Tab")
        assert reached == [row["word"] for row in Page(hostile.read_text()).charts("Word cloud")[0]]
        assert len(reached) > 20 and all(word.is_visible() for word in words.all())
        words.first.press("Enter")
        dialog = page.get_by_role("dialog")
        assert dialog.evaluate("each => (each.scrollTop = each.scrollHeight, each.scrollTop)") > 100
        assert 0 < dialog.get_by_text("Close").bounding_box()["y"] < 100


def test_on_a4_nothing_is_wider_than_the_page_or_left_out(browser, hostile):
    """On A4 with the browser's margins. A printout is laid out at once, so no chart can be drawn again for it."""
    with opened(browser, hostile, WIDTHS[0]) as page:
        page.emulate_media(media="print")
        cut_count = page.evaluate(
            """width => {
                document.body.style.width = `${width}px`;
                const right = (each) => each.getBoundingClientRect().right;
                const parts = document.querySelectorAll(".chart > svg, table, pre, .panel");
                return [...parts].filter((each) => right(each) > Math.min(width, right(each.parentNode)) + 1).length;
            }""",
            A4_WIDTH,
        )
        assert cut_count == 0 and page.locator("#words figure:visible").count() == 3
        assert page.locator(".chart > svg:visible").count() == page.locator(".chart").count()
