"""Make docs/report.png, the README's picture, from the report that `make demo` leaves. It needs Chromium."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from saliency_ops.flows.cli import main

PICTURE = Path(__file__).with_name("report.png")
WIDTH = 1100  # pixels
OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")


def photograph(report: Path) -> None:
    """From the top of the page to the end of its first problem."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        raise SystemExit("Chromium is not on PATH. Install it, or set CHROMIUM to the program.")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{each}" for each in OFFLINE)]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.set_default_timeout(300_000)
        page.goto(report.as_uri())
        page.locator(".chart:not([data-width])").first.wait_for(state="detached")  # until all are drawn
        box = page.locator("#findings .problem").first.bounding_box()
        assert box is not None
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"]}
        page.screenshot(path=PICTURE, full_page=True, clip=clip)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", default="saliency-store", help="its newest run is shown")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        if status := main(["report", "--store", parser.parse_args().store, "--out", str(path)]):
            raise SystemExit(status)
        photograph(path)
