"""The installed command in a browser: from a finding to its documents, to an edit, to a decision and the next audit."""

import signal

import pytest
from playwright.sync_api import expect

from support.browsers import chromium
from support.commands import wait_for
from support.exploring import DAYS, MARKUP, audit_options, rows_of

pytestmark = pytest.mark.slow
PATIENCE = 180_000  # milliseconds


def test_a_finding_is_followed_to_a_decision_that_the_next_audit_respects(own_store, spawn, audit, ask, keyword_model):
    with chromium() as browser:
        server = spawn("explore", "--port=0", "--no-browser", own_prefect=True)
        address = wait_for(lambda: server.until(server.out.read_text) or server.out.read_text()).strip()
        home, events = address.partition("?")[0], []
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        assert page.goto(home).status == 401
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.on("request", lambda request: request.url.startswith((home, "data:")) or events.append(request.url))

        page.goto(address)
        expect(page.locator(".runs li")).to_have_count(2)
        expect(page.locator("#trend .chart svg").first).to_be_visible()
        assert page.url == home
        page.locator(".problem", has_text="reads “river”").get_by_role("link").click()
        cued = [row for row in rows_of(DAYS[1]) if "river" in row["text"]]
        expect(page.locator(".document")).to_have_count(len(cued))
        finding = page.url

        row = next(each for each in cued if each["label"] == "positive")
        page.get_by_role("link", name=f"Open {row['id']}").click()
        expect(page.locator("#audited .heading")).to_contain_text("predicted negative")
        page.locator("#edited").get_by_role("button", name="river").click()
        expect(page.locator("#edited .heading")).to_contain_text("predicted positive")
        page.get_by_role("textbox").fill(f"an awful film {MARKUP}")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#edited .passage")).to_have_text(f"an awful film {MARKUP}")
        page.go_back()
        expect(page.locator("#edited .heading")).to_contain_text("predicted positive")

        page.get_by_role("link", name="Documents").click()
        page.wait_for_load_state()
        page.keyboard.press("/")
        page.keyboard.type("onerror\n")
        expect(page.locator(".document")).to_have_count(1)
        assert page.url.endswith("/documents?text=onerror") and "owned" not in page.title()
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        page.get_by_role("link", name="Words").click()
        page.locator("#shortcuts button.word", has_text="river").first.click()
        expect(page.locator("h1")).to_have_text("“river”")
        page.goto(finding)
        page.get_by_role("button", name="Accept as fair").click()
        expect(page.locator("#accepted tbody")).to_contain_text("river")
        assert events == []

    assert server.until(lambda: True) is None and server.hosts == {"127.0.0.1"}
    server.process.send_signal(signal.SIGINT)
    assert server.until() == 0 and "Traceback" not in server.err.read_text()
    audit("corpus.jsonl", *audit_options(keyword_model, DAYS[2]), "--trials=800")
    latest = "window_start = (select max(window_start) from runs)"
    ((verdict, flip_rate),) = ask(f"select verdict, flip_rate from shortcuts where word = 'river' and {latest}")
    assert verdict == "fair" and flip_rate > 0.9
