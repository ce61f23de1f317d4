import errno
import os

import pytest

from saliency_ops.tasks.store.publish import publish


def publish_text(path, text):
    return publish(path, lambda temporary: temporary.write_text(text))


def test_the_first_writer_wins_even_if_the_second_started_earlier(tmp_path):
    path = tmp_path / "deep" / "file"

    def slow(temporary):
        temporary.write_text("slow")
        assert publish_text(path, "quick")

    assert not publish(path, slow)
    assert {each.name: each.read_text() for each in path.parent.iterdir()} == {"file": "quick"}


def test_a_write_that_fails_leaves_nothing(tmp_path):
    def fail(temporary):
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        publish(tmp_path / "file", fail)
    assert list(tmp_path.iterdir()) == []


def test_a_file_system_without_hard_links_still_gets_whole_files(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    assert publish_text(tmp_path / "file", "whole")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["whole"]
