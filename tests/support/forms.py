"""The same forty rows, saved in every way that a corpus may come."""

import bz2
import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import xlsxwriter

from support import tiny

_ODD = ["NA", "None", 'the "café" was good; a €5 film, isn’t it', "=1+1 dull"]
ROWS = [
    {"id": f"{number // 2:03}", "text": text, "label": None if number == 7 else int(number >= 20)}
    for number, text in enumerate([*tiny.reviews()[:36], *_ODD])
]
BROKEN_ROWS = [row | {"text": row["text"].replace(" ", "\n", 1)} for row in ROWS]  # for the forms that can hold them


def table(rows, header=("id", "text", "label"), **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows([*[header] * bool(header), *(row.values() for row in rows)])
    return out.getvalue()


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def arrow(rows, write):
    write(pa.Table.from_pylist(rows), out := io.BytesIO())
    return out.getvalue()


def workbook(sheets):
    with xlsxwriter.Workbook(out := io.BytesIO(), {"strings_to_formulas": False}) as book:
        for title, cells in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, list(row))
    return out.getvalue()


def relabelled(rows, zero, one, none):
    return [row | {"label": {0: zero, 1: one, None: none}[row["label"]]} for row in rows]


def without(rows, key):
    return [{name: value for name, value in row.items() if name != key} for row in rows]


def forms(rows):
    """By name: the files, and the options. Each is given as its folder."""
    plain, cells = table(rows), [row.values() for row in rows]
    dates = ["2026-03-02", "3/2/2026 1:05 PM", "2 March 2026", "Mar 2, 2026", "02.03.2026", "3/13/26"]
    dated = [
        each for index, row in enumerate(rows) for each in (row | {"day": dates[index % 6]}, row | {"day": "2/3/26"})
    ]
    return {
        "parquet": ({"a.parquet": arrow(rows, pq.write_table)}, []),
        "arrow": ({"a.arrow": arrow(rows, pa.feather.write_feather)}, []),
        "JSON array": ({"a.json": json.dumps(rows, indent=1)}, []),
        "JSON object": ({"a.json": json.dumps({"count": 40, "rows": rows})}, []),
        "csv": ({"a.csv": plain}, []),
        "tsv": ({"a.tsv": table(rows, delimiter="\t")}, []),
        "xlsx": (
            {"a.xlsx": workbook({"About": [["Made in March"]], "Rows": [["Reviews"], [], list(rows[0]), *cells]})},
            [],
        ),
        "gzip": ({"a.jsonl.gz": gzip.compress(lines(rows).encode())}, []),
        "zstd": ({"a.csv.zst": pa.compress(plain.encode(), "zstd", asbytes=True)}, []),
        "bzip2": ({"a.json.bz2": bz2.compress(json.dumps(rows).encode())}, []),
        "Hive": (
            {
                "label=0/a.csv": table(without(rows[:7], "label"), ["id", "text"]),
                "label=0/b/label=__HIVE_DEFAULT_PARTITION__/a.jsonl": lines(without(rows[7:8], "label")),
                "label=0/c.jsonl": lines(without(rows[8:20], "label")),
                "label=1/a.parquet": arrow(without(rows[20:], "label"), pq.write_table),
                "_SUCCESS": "",
            },
            [],
        ),
        "nested": ({"a.jsonl": lines({"id": row["id"], "doc": without([row], "id")[0]} for row in rows)}, []),
        "byte-order mark": ({"a.csv": plain.encode("utf-8-sig")}, []),
        "UTF-16": ({"a.csv": plain.encode("utf-16")}, []),
        "Windows-1252": ({"a.csv": plain.encode("cp1252")}, []),
        "carriage returns": ({"a.csv": table(rows, lineterminator="\r", quoting=csv.QUOTE_ALL)}, []),
        "semicolons": ({"a.csv": table(rows, delimiter=";")}, []),
        "title and blank rows": ({"a.csv": "Reviews,,\r\n\r\n" + plain.replace("\r\n", "\r\n,,\r\n\r\n")}, []),
        "no header": ({"a.csv": table(rows, header=())}, ["--id=1"]),
        "spaced headers": ({"a.csv": table(rows, header=[" ID", "Review Text", "LABEL "])}, []),
        "other columns": (
            {
                "a.csv": table(rows[:9]),
                "b.csv": table(
                    [{"n": 1} | dict(reversed(row.items())) for row in rows[9:]], ["n", "label", "text", "id"]
                ),
            },
            [],
        ),
        "dates": ({"a.csv": table(dated, [*rows[0], "day"])}, ["--where=day >= '2026-03-01'"]),
        "label names": ({"a.csv": table(relabelled(rows, "Negative", "POSITIVE", ""))}, []),
        "label floats": ({"a.jsonl": lines(relabelled(rows, 0.0, 1.0, -1))}, []),
        "label map": (
            {"a.csv": table(relabelled(rows, "no", "yes", "?"))},
            ["--label-map=no=negative", "--label-map=yes=positive", "--label-map=?="],
        ),
    }


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
