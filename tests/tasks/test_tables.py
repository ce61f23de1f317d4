import csv
import io
import json
from datetime import date

from saliency_ops.tasks.runtime import write_table
from saliency_ops.tasks.runtime.tables import write_csv, write_json


def written(writer, *rows):
    writer(["text", "n"], rows, out := io.StringIO())
    return out.getvalue()


def test_a_table_shows_escape_codes_and_lines_up_wide_characters():
    assert written(write_table, ("\x1b[2J\n", 1.5), ("电影", None)).splitlines() == [
        "text          n",
        "---------  ----",
        "\\x1b[2J\\n   1.5",
        "电影       NULL",
    ]


def test_csv_disarms_formulas_and_leaves_numbers_alone():
    text = written(write_csv, ("=1+1", -2), ("@sum", None), ('a,"b"\nc', 0.1), ("a\rb", 0))
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert rows[1:] == [["'=1+1", "-2"], ["'@sum", ""], ['a,"b"\nc', "0.1"], ["a\rb", "0"]]


def test_json_is_one_valid_array():
    text = written(write_json, ("=\x1b", float("nan")), ({"day": date(2026, 1, 2)}, [1]))
    assert json.loads(text) == [{"text": "=\x1b", "n": None}, {"text": {"day": "2026-01-02"}, "n": [1]}]
    assert json.loads(written(write_json)) == []
