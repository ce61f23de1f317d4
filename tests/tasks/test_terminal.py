"""Progress on a terminal."""

import signal

import pytest
from rich.console import Console

from saliency_ops.tasks.runtime.terminal import progress, shared_display, waiting

HIDE, SHOW = "\x1b[?25l", "\x1b[?25h"


@pytest.mark.parametrize("display", [shared_display, lambda: waiting("Reading"), lambda: progress("Explaining", 5)])
def test_ctrl_c_as_a_display_starts_gives_the_cursor_back(display, monkeypatch, capsys):
    show_cursor = Console.show_cursor

    def interrupted(console, show=True):
        show_cursor(console, show)
        if not show:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(Console, "show_cursor", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), display():
            pass
    finally:
        signal.signal(signal.SIGINT, before)
    shown = capsys.readouterr().err
    assert 0 <= shown.find(HIDE) < shown.rfind(SHOW)
