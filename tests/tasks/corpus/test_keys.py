"""The key by which a row with no id is told from its twins."""

import gzip

import pyarrow.parquet as pq
import pytest

from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import Reading
from support.forms import arrow, lines, save, table


@pytest.fixture
def keys(tmp_path):
    def of(name, content, classes=(), **options):
        (file,) = open_corpus(
            Reading(corpus=str(save(tmp_path, {name: content}) / name), **options), None, classes
        ).files
        return [row.key for row in file.rows()]

    return of


def test_every_field_but_the_label_tells_rows_apart(keys):
    rows = "Thanks!,ann,bob,1\nThanks!,bob,ann,1\nThanks!,ann,cy,1\nThanks!,ann,bob,0\n"
    first, swapped, other, relabelled = keys("a.csv", f"text,user.from,user.to,label\n{rows}")
    assert len({first, swapped, other}) == 3 and relabelled == first


def test_other_turns_count_and_a_nested_label_does_not(keys):
    chats = [[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": each}] for each in "ab"]
    assert len(set(keys("a.jsonl", lines({"messages": each} for each in chats)))) == 2
    assert len(set(keys("a.jsonl", lines({"doc": {"text": "a", "label": each}} for each in (0, 1))))) == 1
    assert len(set(keys("a.csv", "text,rude,threat\na,0,1\na,1,1", ["rude", "threat"]))) == 1


def test_the_first_two_bytes_tell_which_fields_a_key_covers(keys):
    """A model's classes can make labels of 0/1 columns. `forget` must not take the changed key for another row's."""
    content = "text,user,rude,threat\nThanks!,ann,0,1\nThanks!,bob,1,1"
    (ann, bob), (labelled_ann, labelled_bob) = keys("a.csv", content), keys("a.csv", content, ["rude", "threat"])
    assert ann[:2] == bob[:2] != labelled_ann[:2] == labelled_bob[:2]
    assert ann != bob and labelled_ann != labelled_bob
    assert keys("a.csv", "text,user\nThanks!,ann\nThanks!,bob") == [labelled_ann, labelled_bob]
    assert keys("a.csv", content, ["rude", "threat"], no_label=True) == [labelled_ann, labelled_bob]


def test_a_key_follows_neither_the_command_nor_the_files_name(keys):
    rows = [{"text": "Thanks!", "user": {"name": "ann"}, "n": 2, "label": 1}]
    content, options = lines(rows), [{"keep": "user.name"}, {"where": "n > 1"}, {"no_label": True}]
    found = [keys("a.jsonl", content, **each) for each in options]
    found += [keys("day=1/b.jsonl.gz", gzip.compress(content.encode())), keys("a.parquet", arrow(rows, pq.write_table))]
    assert found == [keys("a.jsonl", content)] * 5
    assert keys("a.csv", table([{"text": "a", "id": 1}], ["text", "id"]), id="id") == [None]


def test_parquets_lists_and_bytes_are_not_read_for_the_key(tmp_path, keys, monkeypatch):
    rows = [{"text": "Thanks!", "user": name, "vector": [0.5], "blob": b"x"} for name in ("ann", "bob")]
    content = arrow(rows, pq.write_table)
    assert keys("a.parquet", content, keep="vector") == (plain := keys("a.parquet", content)) and len(set(plain)) == 2
    (file,), asked, real = open_corpus(Reading(corpus=str(tmp_path))).files, [], pq.ParquetFile.iter_batches
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", lambda *a, **k: asked.append(a[3]) or real(*a, **k))
    assert [row.key for row in file.rows()] == plain and asked == [["text", "user"]]
