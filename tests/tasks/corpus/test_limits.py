import bz2
import gzip
import io
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops import InputError
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import Reading
from support.forms import arrow, lines, table, workbook


def saved(long):
    rows = [{"text": text} for text in ("first", long, "last")]
    return {
        "a.jsonl": lines(rows),
        "a.csv": table(rows, ["text"]),
        "a.txt": "\r\n".join(row["text"] for row in rows),
        "a.json": json.dumps(rows, indent=1),
    }


@pytest.mark.parametrize("name", saved(""))
@pytest.mark.parametrize("option", ["max_line_size", "max_document_size"])
def test_a_long_row_costs_only_itself_and_names_its_option(read, name, option):
    first, long, last = read(name, saved("x" * 1001)[name], **{option: "1k"})
    assert (first.text, long.text, last.text) == ("first", None, "last")
    assert f"1,000 characters that --{option.replace('_', '-')} allows ({name}, line " in long.reason
    assert read(name, saved("x" * 900)[name], **{option: "1k"})[1].text == "x" * 900


@pytest.mark.parametrize("length", range(8, 14))
def test_lines_keep_their_numbers_wherever_the_limit_falls(read, length):
    documents = read("a.txt", "x" * length + "\r\n" + "y" * 99, max_line_size=10)
    assert (documents[0].text is None) == (length > 10) and documents[1].reason.endswith("line 2)")


@pytest.mark.parametrize("name", saved(""))
def test_a_line_past_the_limit_is_never_held_in_memory(tmp_path, name):
    (tmp_path / name).write_text(saved("x" * 40_000_000)[name])
    tracemalloc.start()
    try:
        texts = [
            each.text for each in open_corpus(Reading(corpus=str(tmp_path / name), max_line_size="1M")).documents()
        ]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert texts == ["first", None, "last"] and peak < 15_000_000


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_deep_nesting_costs_its_row(read, name):
    items = ['{"text": "a", "x": ' + "[" * depth + "]" * depth + "}" for depth in (4, 5, 100_000, 1)]
    content = "\n".join(items) if name == "a.jsonl" else "[\n" + ",\n".join(items) + "\n]"
    reasons = [each.reason or "" for each in read(name, content, max_nesting=5)]
    assert ["--max-nesting" in each for each in reasons] == [False, True, True, False]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lambda data: pa.compress(data, "zstd", asbytes=True)])
def test_a_bomb_is_refused(read, pack):
    with pytest.raises(InputError, match=r"over 500 times its size.*--max-decompressed-size"):
        read("a.jsonl.gz", pack(b"\n" * (20 << 20)) * 500)  # 10 GB


def test_every_packed_format_obeys_the_limit_that_is_set(read):
    rows = [{"text": f"{number} " + "x" * 1000} for number in range(100)]
    files = {
        "a.jsonl.gz": gzip.compress(lines(rows).encode()),
        "a.parquet": arrow(rows, pq.write_table),
        "a.arrow": arrow(rows, pa.feather.write_feather),
        "a.xlsx": workbook({"Rows": [["text"], *(row.values() for row in rows)]}),
    }
    for name, content in files.items():
        assert len(read(name, content, max_decompressed_size="1MB")) == 100
        with pytest.raises(InputError, match="more than 50,000 bytes"):
            read(name, content, max_decompressed_size="50kB")


def test_one_long_value_that_parquet_repeats_is_refused_before_it_fills_memory(read):
    column = pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 4_000_000])  # 4 GB
    pq.write_table(
        pa.table({"text": column}),
        out := io.BytesIO(),
        store_schema=False,
        write_statistics=False,
        dictionary_pagesize_limit=1 << 23,
    )
    with pytest.raises(InputError, match="over 500 times its size"):
        read("a.parquet", out.getvalue())
