"""Whatever the texts are, the rows that went into a file come out of it."""

import csv
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.forms import arrow, lines, table, workbook

TEXTS = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("\"'\\,;|\t\r\n {}[]\0\x85\u2028\ufeff"))
HEADER = ["id", "text"]
WRITERS = {
    "a.jsonl": lines,
    "a.json": lambda rows: json.dumps(rows, indent=1, ensure_ascii=False),
    "a.csv": lambda rows: table(rows, HEADER),
    "b.csv": lambda rows: table(rows, HEADER, delimiter=";", quoting=csv.QUOTE_ALL).encode("utf-16"),
    "a.tsv": lambda rows: table(rows, HEADER, delimiter="\t"),
    "a.parquet": lambda rows: arrow(rows, pq.write_table),
    "a.xlsx": lambda rows: workbook({"Rows": [HEADER, *(row.values() for row in rows)]}),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=30, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(texts=st.lists(TEXTS, min_size=1, max_size=8))
def test_rows_in_equal_rows_out(read, name, texts):
    rows = [{"id": f"r{number}", "text": text} for number, text in enumerate(texts)]
    documents = read(name, WRITERS[name](rows), id="id")
    assert [{"id": each.doc_id, "text": each.text or ""} for each in documents] == rows
    assert [each.reason is None for each in documents] == [bool(text.strip()) for text in texts]
