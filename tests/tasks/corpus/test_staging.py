import os

from saliency_ops.tasks.corpus import staging
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.parts import read_rows


def stage(folder, **options):
    return staging.stage_corpus(
        Store.at(folder / "store"), open_corpus(Reading(corpus=str(folder / "*.csv"), **options))
    )


def test_any_rows_come_back_across_files_parts_and_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_PART_ROWS", 2500)
    for name, numbers in {"a": range(6000), "b": range(6000, 6010)}.items():
        (tmp_path / f"{name}.csv").write_text("text\n" + "".join(f"t{number}\n" for number in numbers))
    staged = stage(tmp_path, limit=6005)
    rows = [0, 1023, 1024, 2499, 2500, 5999, 6000, 6004]
    assert [part.row_count for part in staged.parts] == [2500, 2500, 1000, 5]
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
