import errno
import os
import sys
from pathlib import Path

import pytest

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.store import Store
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


@pytest.fixture
def no_hard_links(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has renameat2")
def test_without_hard_links_the_first_writer_still_wins(tmp_path, no_hard_links):
    test_the_first_writer_wins_even_if_the_second_started_earlier(tmp_path)
    assert Store.at(tmp_path / "store").publish_text("log/a.json", "")


def test_where_any_rename_replaces_a_store_is_only_read(tmp_path, no_hard_links, monkeypatch):
    monkeypatch.setattr("saliency_ops.tasks.store.publish._RENAME_NOREPLACE", 1 << 20)  # a flag that nothing knows
    assert publish_text(tmp_path / "log" / "a.json", "whole")
    store = Store.at(tmp_path)
    for change in lambda: store.publish_text("log/b.json", ""), lambda: store.delete(["log/a.json"]):
        with pytest.raises(InputError, match="neither hard links nor"):
            change()
    assert store.backend.read("log/a.json") == b"whole"
    assert [each.name for each in tmp_path.rglob("*")] == ["log", "a.json"]


def test_a_folder_that_another_writer_removes_as_empty_is_made_again(tmp_path, monkeypatch):
    touch, removals = Path.touch, [(tmp_path / "deep").rmdir]
    monkeypatch.setattr(Path, "touch", lambda *arguments: (removals and removals.pop()(), touch(*arguments)))
    assert publish_text(tmp_path / "deep" / "file", "whole") and not removals
