"""--where and --sample."""

import io
import json
from collections import Counter
from dataclasses import replace
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops import InputError
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.values import to_number, to_time
from saliency_ops.tasks.settings import Reading
from support.forms import arrow, lines, table

ROWS = [
    {"text": "a", "stars": 4.5, "zip": "007", "Is New": True, "at": datetime(2026, 3, 1, 9), "key": 2**62},
    {"text": "bb", "stars": 10.0, "zip": "7", "Is New": False, "at": datetime(2026, 2, 28), "key": 2**62 + 1},
    {"text": "ccc", "stars": None, "zip": None, "Is New": None, "at": None, "key": None},
]
FILES = {
    "a.csv": table(ROWS, list(ROWS[0])),
    "a.json": json.dumps(ROWS, default=str),
    "a.parquet": arrow(ROWS, pq.write_table),
}


@pytest.mark.parametrize(
    ("where", "texts"),
    [
        ("stars > 5", ["bb"]),
        ("stars = 5 or stars in (4.5, 1)", ["a"]),
        ("stars is null", ["ccc"]),
        ("coalesce(stars, 0) + 1 < 6", ["a", "ccc"]),
        ("zip = '007'", ["a"]),
        ("zip = 7", ["a", "bb"]),
        ("not is_new", ["bb"]),
        ('"Is New" = true', ["a"]),
        ("\"at\" >= '2026-03-01'", ["a"]),
        ("\"at\"::date = '2026-03-01' -- a remark", ["a"]),
        ('month("at") = 2 and "at" > current_date - 50000', ["bb"]),
        ("length(text) between 2 and 3 and text not like 'c%'", ["bb"]),
        ("\"at\" = '2026-03-01'", ["a"]),
        ("\"at\" > '2026-03-01 10:00+02:00'", ["a"]),
        (f"key::bigint in (3, {2**62})", ["a"]),
        ("stars::double > zip", ["bb"]),
        (f"key = {2**62 + 1}", ["bb"]),
    ],
)
def test_a_condition_gives_the_same_rows_in_every_format(read, where, texts):
    for name, content in FILES.items():
        assert [each.text for each in read(name, content, where=where)] == texts, name


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("stars >", "not a valid condition"),
        ("zip = en", "no column 'en' for --where.*single quotes"),
        ("stars > zip", "give one a type"),
        ("\"at\" > '03/01/2026'", "Write a date as"),
        ("max(stars::double) > 1", "aggregate"),
        ("true); select (1", "one expression"),
        ("text in (select * from 'a.csv')", "no subquery"),
    ],
)
def test_a_condition_that_could_mislead_is_refused(read, where, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", FILES["a.csv"], where=where)


def test_a_row_that_cannot_be_judged_is_reported_and_ids_keep_their_row_numbers(read):
    documents = read("a.csv", "text,stars\na,1\nb,five\nc,5\n", where="stars > 3")
    assert [(each.doc_id, each.reason) for each in documents] == [
        ("a.csv:2", "--where needs a number in 'stars' (not 'five') (a.csv, line 3)"),
        ("a.csv:3", None),
    ]


def test_a_list_is_not_taken_for_its_characters(read):
    content = lines([{"text": "a", "tags": ["xy"]}, {"text": "b", "tags": ["x"]}])
    with pytest.raises(InputError, match=r"tags::varchar\[\]"):
        read("a.jsonl", content, where="'x' in tags")
    assert [each.text for each in read("a.jsonl", content, where="'x' in tags::varchar[]")] == ["b"]


def test_a_dot_groups_thousands_in_a_column_with_decimal_commas(read):
    assert [each.text for each in read("a.csv", "text;n\na;1.234\nb;999,5\n", where="n > 1000")] == ["a"]


def test_parquets_short_floats_and_endless_times_are_read(read):
    columns = {
        "text": ["a"],
        "score": pa.array([0.7], pa.float32()),
        "until": pa.array([2**63 - 1], pa.timestamp("us")),
    }
    pq.write_table(pa.table(columns), out := io.BytesIO())
    assert len(read("a.parquet", out.getvalue(), where="score >= 0.7")) == 1


def test_a_date_that_could_be_two_goes_by_its_column_or_is_refused(read):
    content, where = "text,day\n" + "a,01/02/2026\n" * 1500, "day >= '2026-02-01'"
    with pytest.raises(InputError, match=r"'01/02/2026' in a.csv, line 2, could be two dates.*--date-order"):
        read("a.csv", content, where=where)
    assert len(read("a.csv", content, where=where, date_order="day-first")) == 1500
    assert len(read("a.csv", content + "b,13/01/2026", where=where)) == 1500
    assert read("a.csv", content + "b,01/13/2026", where=where) == []


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-02T13:05:00Z",
        "2026-03-02 14:05+01:00",
        "2026/03/02 13:05",
        "2-Mar-26 13:05",
        "Monday, March 2nd, 2026 at 1:05 pm",
        "Mon, 02 Mar 2026 08:05:00 -0500",
        "1772456700",
        "1772456700000",
        "46083.5451389",
    ],
)
def test_a_time_is_read_as_people_and_programs_write_it(text):
    assert to_time(text, None) == datetime(2026, 3, 2, 13, 5)


@pytest.mark.parametrize("text", ["March 2026", "2 March", "12", "soon", "31/02/2026", "2 March 2026 13:05 XST"])
def test_no_part_of_a_time_is_made_up(text):
    with pytest.raises(ValueError):
        to_time(text, "day-first")


def test_a_number_is_read_unless_its_comma_could_be_either():
    assert list(map(to_number, ["4,5", "1,234.5", "1 234", "−2", "0,125"])) == [4.5, 1234.5, 1234, -2, 0.125]
    with pytest.raises(ValueError):
        to_number("1,234")


def test_a_sample_follows_its_seed_and_the_filter_but_not_the_format(read):
    rows = [{"text": f"t{number:02}", "n": number} for number in range(30)]

    def drawn(name, content, seed, count=5):
        return [each.text for each in read(name, content, sample=count, seed=seed, where="n >= 10")]

    first = drawn("a.jsonl", lines(rows), 0)
    assert len(set(first)) == 5 and first == sorted(first) and min(first) >= "t10"
    assert first == drawn("a.csv", table(rows, ["text", "n"]), 0) != drawn("a.jsonl", lines(rows), 1)
    assert len(drawn("a.jsonl", lines(rows), 0, count=99)) == 20


def test_a_sample_gives_every_row_of_every_file_the_same_chance(tmp_path):
    for name, count in {"a": 1, "b": 9}.items():
        (tmp_path / f"{name}.jsonl").write_text(lines({"text": f"{name}{number}"} for number in range(count)))
    corpus = open_corpus(Reading(corpus=str(tmp_path), sample=2))
    counts = Counter(each.text for seed in range(500) for each in replace(corpus, seed=seed).documents())
    assert len(counts) == 10 and all(60 < count < 140 for count in counts.values())  # 100, with a deviation of 9


def test_the_column_of_times_is_never_taken_for_the_text(read):
    content = "note,at\nfine,2026-03-01T10:00:00\ndull,2026-03-02T10:00:00\n"
    assert [each.text for each in read("a.csv", content, timestamp="at", date="2026-03-01")] == ["fine"]


def test_a_written_time_keeps_its_zone_and_one_in_an_unknown_zone_is_not_read():
    for written, hour in {"10:00": 10, "10:00 GMT": 10, "10:00 +0200": 8, "10:00 -0300 (BRT)": 13}.items():
        assert to_time(f"1 March 2026 {written}", None).isoformat() == f"2026-03-01T{hour:02}:00:00"
    with pytest.raises(ValueError, match="XYZT"):
        to_time("1 March 2026 10:00 XYZT", None)
