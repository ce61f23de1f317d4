import hashlib
import json
import os

import pyarrow.parquet as pq
import pytest

from saliency_ops.tasks.corpus import bundles, packing, pieces, staging
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import AuditSettings, Reading
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.parts import read_rows


def stage(folder, **options):
    return staging.stage_corpus(
        Store.at(folder / "store"), open_corpus(Reading(corpus=str(folder / "*.csv"), **options))
    )


def test_any_rows_come_back_across_files_parts_and_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "MOST_ROWS", 2500)
    monkeypatch.setattr(packing, "MOST_ROWS", 2500)
    for name, numbers in {"a": range(6000), "b": range(6000, 6010)}.items():
        (tmp_path / f"{name}.csv").write_text("text\n" + "".join(f"t{number}\n" for number in numbers))
    staged = stage(tmp_path, limit=6005)
    rows = [0, 1023, 1024, 2499, 2500, 5999, 6000, 6004]
    assert [part.row_count for part in staged.parts] == [2500, 2500, 1005]
    found = read_rows(Store.at(tmp_path / "store"), staged.parts, rows)
    assert [each["text"] for each in found] == [f"t{row}" for row in rows]


def test_parts_are_named_by_content_and_not_by_date(tmp_path):
    (path := tmp_path / "a.csv").write_text("text\ngood\n")
    first, status = stage(tmp_path), path.stat()
    os.utime(path, (0, 0))
    assert stage(tmp_path) == first
    path.write_text("text\ndull\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stage(tmp_path).parts[0].part_id != first.parts[0].part_id


def write_files(folder, numbers):
    for number in numbers:
        (folder / f"{number:04}.csv").write_text(f"text\nt{number}\n")


def stored_texts(folder):
    return [text for path in folder.glob("store/corpus/*") for text in pq.read_table(path)["text"].to_pylist()]


def piece_ids(staged):
    return [piece_id for part in staged.parts for piece_id in part.contents]


def test_a_file_has_the_id_that_the_first_release_gave_it_however_it_is_packed(tmp_path, monkeypatch):
    def first_id(number):
        row = [f"{number:04}.csv:1", None, {}, f"t{number}", *[None] * 6, False]
        return hashlib.sha256(f'["{number:04}.csv", 0]{json.dumps(row)}'.encode()).hexdigest()[:24]

    for most, part_counts in {1: [12], 4: range(3, 12), 12: [1]}.items():
        monkeypatch.setattr(bundles, "_MOST_FILES", most)
        (folder := tmp_path / str(most)).mkdir()
        write_files(folder, range(12))
        staged = stage(folder)
        assert piece_ids(staged) == list(map(first_id, range(12)))
        assert len(staged.parts) in part_counts and len(list(folder.glob("store/*/*"))) == 3 * len(staged.parts)
        found = read_rows(Store.at(folder / "store"), staged.parts, [0, 5, 6, 11])
        assert [(each["doc_id"], each["text"]) for each in found] == [(f"{n:04}.csv:1", f"t{n}") for n in (0, 5, 6, 11)]


def test_files_that_are_stored_one_by_one_are_not_packed_again(tmp_path, monkeypatch):
    write_files(tmp_path, range(12))
    with monkeypatch.context() as patch:
        patch.setattr(bundles, "_MOST_FILES", 1)
        before = stage(tmp_path)
    assert stage(tmp_path) == before
    write_files(tmp_path, [12, 13])
    assert [part.row_count for part in stage(tmp_path).parts] == [1] * 12 + [2]
    assert len(stored_texts(tmp_path)) == 14


def test_a_late_file_at_either_end_copies_no_other(tmp_path):
    for numbers in range(5, 10), [10], [4]:
        write_files(tmp_path, numbers)
        stage(tmp_path)
    assert sorted(stored_texts(tmp_path)) == sorted(f"t{number}" for number in range(4, 11))


def test_a_late_file_in_the_middle_copies_only_those_near_it(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "_MOST_FILES", 16)
    write_files(tmp_path, [*range(50), *range(51, 100)])
    stage(tmp_path)
    write_files(tmp_path, [50])
    assert stage(tmp_path).row_count == 100 and len(stored_texts(tmp_path)) <= 100 + 16


def test_unchanged_files_are_not_read_again_and_a_limit_ends_inside_a_part(tmp_path, monkeypatch):
    write_files(tmp_path, range(6))
    whole, first = stage(tmp_path), stage(tmp_path, limit=4)
    assert piece_ids(first) == piece_ids(whole)[:4]
    monkeypatch.setattr(pieces.Copier, "pieces", None)
    assert (stage(tmp_path), stage(tmp_path, limit=4)) == (whole, first)


@pytest.mark.parametrize("folder_name", ["logs", "logs [{date}]"])
def test_a_pattern_starts_at_the_given_folder_whatever_that_is_called(tmp_path, folder_name):
    (folder := tmp_path / folder_name / "2026-03-01").mkdir(parents=True)
    write_files(folder, [1])
    for typed, options in ("*/*.csv", {}), ("2026-03-01", {}), ("{date}/*", {"date": "2026-03-01"}):
        corpus = open_corpus(AuditSettings(corpus=typed, model="m", **options), start=folder.parent)
        assert [each.doc_id for each in corpus.documents()] == ["2026-03-01/" * bool(options) + "0001.csv:1"]
