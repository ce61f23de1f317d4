import sqlite3
from contextlib import closing

import pytest

from saliency_ops.flows.template import copy_template, keep_template


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("SALIENCY_CACHE", str(tmp_path / "cache"))
    assert not copy_template(tmp_path / "first.db")
    with closing(sqlite3.connect(tmp_path / "first.db")) as connection:
        connection.executescript("pragma journal_mode = wal; create table alembic_version as select 'head' as name")
        keep_template(tmp_path / "first.db")
    (path,) = tmp_path.glob("cache/prefect/*")
    return path


def test_the_next_server_gets_what_the_first_had_not_yet_flushed(kept, tmp_path):
    assert copy_template(tmp_path / "second.db")
    with closing(sqlite3.connect(tmp_path / "second.db")) as connection:
        assert connection.execute("select * from alembic_version").fetchall() == [("head",)]


@pytest.mark.parametrize("length", [0, 50, 4096])
def test_a_torn_template_leaves_the_server_to_make_its_own(kept, tmp_path, length):
    kept.write_bytes(kept.read_bytes()[:length])
    assert not copy_template(tmp_path / "second.db") and not (tmp_path / "second.db").exists()
