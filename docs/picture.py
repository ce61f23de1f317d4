"""Make the README's pictures from the store that `make demo` leaves. It needs Chromium."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

WIDTH = 1100  # pixels
OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")


def photograph(page: Page, name: str, last: Locator, margin: int = 0) -> None:
    """From the top of the page to the end of that element."""
    page.locator(".chart:not([data-width])").first.wait_for(state="detached")  # until all are drawn
    box = last.bounding_box()
    assert box is not None
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + margin}
    page.screenshot(path=Path(__file__).with_name(name), full_page=True, clip=clip)


def take_pictures(page: Page, address: str) -> None:
    page.goto(address)
    page.get_by_role("link", name="Report").click()
    photograph(page, "report.png", page.locator("#findings .problem").first)

    page.goto(address)
    page.get_by_role("link", name="Evidence and documents").first.click()
    example = page.locator(".excerpt .heading bdi").first.inner_text()
    page.get_by_role("link", name="Filter these").click()
    page.get_by_role("searchbox").fill(example)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.get_by_role("link", name=f"Open {example}").click()
    box = page.get_by_role("textbox")
    box.fill(box.input_value().partition(" Best wishes")[0])
    with page.expect_navigation():
        page.get_by_role("button", name="Predict").click()
    page.mouse.move(0, 0)
    photograph(page, "explorer.png", page.locator("#label"), margin=20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", default="saliency-store", help="its newest run is shown")
    command = [Path(sys.executable).with_name("saliency"), "explore", "--no-browser", "--port=0"]
    command += ["--store", parser.parse_args().store]
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        raise SystemExit("Chromium is not on PATH. Install it, or set CHROMIUM to the program.")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as explorer, sync_playwright() as playwright:
        try:
            flags = ["--no-first-run", *(f"--disable-{each}" for each in OFFLINE)]
            browser = playwright.chromium.launch(executable_path=program, args=flags)
            page = browser.new_page(viewport={"width": WIDTH, "height": 800})
            page.set_default_timeout(300_000)
            assert explorer.stdout
            take_pictures(page, explorer.stdout.readline().strip() or sys.exit("The explorer did not start."))
        finally:
            explorer.terminate()


if __name__ == "__main__":
    main()
