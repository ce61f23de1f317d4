import os
import stat

import pytest

from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import stage_corpus
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store import Store, create_store


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def stage(root, source, mode):
    source.parent.mkdir(exist_ok=True)
    source.write_text(f"text\nA secret of {source.name}\n")
    source.chmod(mode)
    create_store(store := Store.at(root))
    stage_corpus(store, open_corpus(Reading(corpus=str(source))))
    store.publish_text("runs/later/report.html", "")


def modes(root):
    return {stat.S_IMODE(path.stat().st_mode) for path in [root, *root.rglob("*")]}


@pytest.mark.parametrize(("mode", "folders"), [(0o644, 0o755), (0o640, 0o750), (0o600, 0o700)])
def test_a_store_is_as_private_as_its_source(tmp_path, mode, folders):
    stage(tmp_path / "store", tmp_path / "a.csv", mode)
    assert modes(tmp_path / "store") == {mode, folders}


def test_a_private_file_makes_an_open_store_private_and_an_open_one_does_not_undo_that(tmp_path):
    for name, mode in {"a.csv": 0o644, "b.csv": 0o600, "c.csv": 0o644}.items():
        stage(tmp_path / "store", tmp_path / name, mode)
    assert modes(tmp_path / "store") == {0o600, 0o700}


def test_a_private_folder_makes_its_files_private(tmp_path):
    (tmp_path / "vault").mkdir(0o700)
    stage(tmp_path / "store", tmp_path / "vault" / "a.csv", 0o644)
    assert modes(tmp_path / "store") == {0o600, 0o700}


def test_the_users_own_files_beside_a_store_keep_their_permissions(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "notes.txt").touch()
    stage(root, tmp_path / "a.csv", 0o600)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (root, root / "notes.txt")] == [0o755, 0o644]
    assert modes(root / "corpus") == {0o600, 0o700}
