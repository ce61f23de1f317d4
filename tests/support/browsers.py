"""Headless Chromium that reaches out to nothing."""

import os
import shutil
from contextlib import contextmanager

import pytest

_QUIET = "gpu quic background-networking component-update sync"


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH: install it, or set CHROMIUM to the program")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{each}" for each in _QUIET.split())]
        yield playwright.chromium.launch(executable_path=program, args=flags)
