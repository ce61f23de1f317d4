import shutil

import duckdb
import pytest

from saliency_ops import InputError, connect
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.manifest import append_manifest
from support.stores import document, write_run

DOCUMENTS = [document("good film", "a", [2, 1], label="a"), document("bad", "b", [3])]
QUERY = "select target, word, score_sum from class_words order by all"
ANSWER = [("a", "film", 1), ("a", "good", 2), ("b", "bad", 3)]


def plain_client():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


def test_a_plain_client_reads_a_moved_store_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_run(tmp_path / "here", DOCUMENTS).rename(tmp_path / "there"))
    client = plain_client()
    client.execute((tmp_path / "there" / "views.sql").read_text())
    assert client.execute(QUERY).fetchall() == ANSWER


@pytest.mark.parametrize("folder", ["it's", "a[1]*?", "target=x/label=7", 'sp ace "é"'])
@pytest.mark.slow
def test_the_stores_path_is_only_a_path(tmp_path, folder):
    root = write_run(tmp_path / folder, DOCUMENTS)
    client = plain_client()
    client.execute("set variable store = ?", [str(root)])
    client.execute((root / "views.sql").read_text())
    assert client.execute(QUERY).fetchall() == connect(root).execute(QUERY).fetchall() == ANSWER


def test_a_cursor_sees_the_views(tmp_path):
    assert connect(write_run(tmp_path, DOCUMENTS)).cursor().execute(QUERY).fetchall() == ANSWER


def test_files_that_no_manifest_lists_are_not_read(tmp_path):
    folder = write_run(tmp_path, DOCUMENTS) / "runs" / "run"
    shutil.copy(folder / "word_sums.parquet", folder / "stray.parquet")
    shutil.copytree(folder, folder.with_name("unfinished"))
    (tmp_path / "manifests" / "run" / "torn.tmp").write_text("{")
    assert connect(tmp_path).execute(QUERY).fetchall() == ANSWER


def test_a_missing_file_is_an_error_and_not_fewer_rows(tmp_path):
    (write_run(tmp_path, DOCUMENTS) / "runs" / "run" / "word_sums.parquet").unlink()
    with pytest.raises((InputError, duckdb.IOException), match=r"word_sums\.parquet"):
        connect(tmp_path).execute(QUERY).fetchall()


def test_a_writer_that_loses_a_manifests_number_builds_on_the_winner(tmp_path):
    store = Store.at(write_run(tmp_path, DOCUMENTS))

    def renamed(manifest, ending):
        return manifest.model_copy(
            update={"run": manifest.run.model_copy(update={"model": manifest.run.model + ending})}
        )

    def slow(earlier):
        if earlier.run.model == "tiny":
            append_manifest(store, "run", lambda newest: renamed(newest, "-quick"))
        return renamed(earlier, "-slow")

    assert append_manifest(store, "run", slow)
    assert not append_manifest(store, "run", lambda same: same)
    assert connect(tmp_path).execute("select model from runs").fetchall() == [("tiny-quick-slow",)]


def test_a_missing_store_is_named_and_not_created(tmp_path):
    with pytest.raises(InputError, match=r"no store at .*nowhere"):
        connect(tmp_path / "nowhere")
    assert list(tmp_path.iterdir()) == []


def test_a_later_format_is_refused(tmp_path):
    (write_run(tmp_path, DOCUMENTS) / "store.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        connect(tmp_path)


def test_a_folder_with_its_own_views_file_is_not_taken_over(tmp_path):
    (tmp_path / "views.sql").write_text("-- mine")
    with pytest.raises(InputError, match=r"its own views\.sql"):
        Store.at(tmp_path).check_writable()
