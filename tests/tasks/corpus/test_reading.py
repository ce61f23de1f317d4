import bz2
import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops import InputError
from saliency_ops.tasks.corpus.formats.base import Reader
from saliency_ops.tasks.corpus.formats.registry import FORMATS
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.records import Record
from saliency_ops.tasks.corpus.survey import survey
from saliency_ops.tasks.settings import Reading
from support.forms import save

ROWS = [
    {"id": "007", "text": "NA", "label": "1"},
    {"id": "8", "text": 'Café; "naïve",\nbut fine', "label": "0"},
    {"id": "8", "text": "None", "label": "1"},
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def delimited(rows=ROWS, header=("id", "text", "label"), **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows([header, *(row.values() for row in rows)])
    return out.getvalue()


def parquet(rows=ROWS):
    pq.write_table(pa.Table.from_pylist(rows), out := io.BytesIO())
    return out.getvalue()


FORMS = {
    "plain.jsonl": JSONL,
    "marked.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "packed.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "array.json": json.dumps(ROWS, indent=2),
    "plain.csv": delimited(),
    "packed.CSV.bz2": bz2.compress(delimited().encode()),
    "excel.csv": ("sep=;\r\n" + delimited(delimiter=";") + ";;\r\n").encode("utf-8-sig"),
    "titled.csv": "Reviews,,\nMarch\n\n" + delimited(header=("ID", " Text ", "LABEL")),
    "spaced.csv": 'id, text, label\n007, NA, 1\n8, "Café; ""naïve"",\nbut fine", 0\n8, None, 1',
    "wide.tsv": delimited(delimiter="\t").encode("utf-16"),
    "plain.parquet": parquet(),
    "unpacked.csv.gz": delimited(),
    "packed.csv": gzip.compress(delimited().encode()),
    "joined.csv.gz": b"".join(gzip.compress(delimited([row]).encode("utf-8-sig")) for row in ROWS),
    "spark.csv": delimited(doublequote=False, escapechar="\\"),
    "unmarked.csv": delimited().encode("utf-16-be"),
    "dated.csv": "Exported,1 March 2026\n" + delimited(),
    "unicode text.txt": delimited(delimiter="\t").encode("utf-16"),
    "settings.csv": "Exported by,Jane,today\n\n" + delimited(),
    "review.csv": "Review\n" + delimited(),
    "reordered.csv": delimited(ROWS[:1])
    + delimited([dict(reversed(row.items())) for row in ROWS[1:]], ["label", "text", "id"]),
    "r.tsv": delimited([{"row": number} | row for number, row in enumerate(ROWS, 1)], delimiter="\t"),
    "answer.json": json.dumps({"message": "OK", "data": ROWS}, indent=1),
    "split.json": json.dumps({"columns": list(ROWS[0]), "data": [list(row.values()) for row in ROWS]}),
    "spread.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapped.json": json.dumps({"about": {"rows": 3}, "tags": ["a"], "data": ROWS, "next": None}),
    "columns.json": json.dumps({key: {place: row[key] for place, row in enumerate(ROWS)} for key in ROWS[0]}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_documents(read, name):
    documents = read(name, FORMS[name], id="id")
    assert [{"id": each.doc_id, "text": each.text, "label": each.label} for each in documents] == ROWS
    assert not any(each.reason for each in documents)


def test_quoted_line_breaks_are_read_past_three_megabytes(read):
    rows = [{"text": f"line {number}\n" + "x" * 1000} for number in range(4000)]
    assert [each.text for each in read("big.csv", delimited(rows, ["text"]))] == [row["text"] for row in rows]


def test_a_new_format_is_a_reader_and_a_line_in_the_table(read, monkeypatch):
    class Reversed(Reader):
        is_text = True

        def examine(self):
            self.columns = ["text"]

        def records(self, columns=None):
            return self.by_line(lambda place, line: Record(place, {"text": line[::-1]}))

    monkeypatch.setitem(FORMATS, "reversed", (Reversed, ()))
    documents = read("a.gz", gzip.compress("éfac\nllud".encode()), input_format="reversed", where="text < 'd'")
    assert [(each.doc_id, each.text) for each in documents] == [("a.gz:1", "café")]


def test_a_bad_line_costs_only_itself(read):
    lines = ['{"text": "à"}'.encode(), b'{"text": ', b"[1]", b'{"text": null}', b'{"text": " "}', b'{"text": ["b"]}']
    lines += [b'{"text": "caf\xe9"}', b'{"text": "\\ud83d"}', b"[" * 100_000, b'{"text": 5}']
    documents = read("bad.jsonl", b"\n".join(lines))
    causes = ["not valid JSON", "not a JSON object", "missing", "empty", "a list", "--encoding", "not valid", "nested"]
    assert [(each.text, each.reason) for each in (documents[0], documents[-1])] == [("à", None), ("5", None)]
    for line, (document, cause) in enumerate(zip(documents[1:-1], causes, strict=True), 2):
        assert cause in document.reason and f"bad.jsonl, line {line})" in document.reason


@pytest.mark.parametrize("indent", [None, 2])
def test_a_bad_item_of_an_array_costs_only_itself(read, indent):
    items = [json.dumps({"text": text, "more": [{"a": 1}]}, indent=indent) for text in ("a", "b", "c", "cut")]
    content = "[\n" + ",\n".join(items).replace('"b"', "b")[:-20]
    documents, line = read("bad.json", content), 3 + items[0].count("\n")
    assert [each.text for each in documents] == ["a", None, "c", None]
    assert f"(bad.json, line {line})" in documents[1].reason


def test_an_array_is_read_across_buffers_and_its_missing_end_is_reported(read):
    rows = [{"text": f"é{number} " * (number % 900 + 1), "n": number / 7} for number in range(2000)]
    *documents, last = read("big.json", json.dumps(rows)[:-1], keep="n")
    assert [(each.text, each.meta["n"]) for each in documents] == [(row["text"], str(row["n"])) for row in rows]
    assert "ends before its array does" in last.reason


def test_nested_fields_go_by_dotted_paths(read):
    rows = [{"review": {"body": "fine", "label": 1}, "turns": [{"said": "hi"}], "a.b": "flat"}]
    for name, content in {"a.jsonl": json.dumps(rows[0]), "a.parquet": parquet(rows)}.items():
        (document,) = read(name, content, keep=("turns.0.said", "a.b"))
        assert (document.text, document.label, document.meta) == ("fine", "1", {"a.b": "flat", "turns.0.said": "hi"})


def test_a_column_that_one_file_lacks_is_empty_there_and_said_to_be(tmp_path):
    (tmp_path / "a.csv").write_text("text,topic\nfine,food\n")
    (tmp_path / "b.csv").write_text("Stars,Review\n1,dull\n")
    corpus = open_corpus(Reading(corpus=str(tmp_path), keep="topic"))
    assert [(each.text, each.meta["topic"]) for each in corpus.documents()] == [("fine", "food"), ("dull", None)]
    assert "The column 'topic' is missing from b.csv, and empty there." in corpus.notices


def test_a_bad_string_of_an_array_costs_only_itself(read):
    documents = read("bad.json", '[\n "a",\n "C:\\x",\n "c",\n "d"\n]')
    assert [each.text for each in documents] == ["a", None, "c", "d"]


def test_a_key_inside_another_can_hold_the_rows(read):
    assert len(read("a.json", json.dumps({"took": [1], "hits": {"hits": ROWS}}), json_key="hits.hits")) == 3


def test_prose_with_commas_is_not_a_table(read):
    texts = ["Works well, thanks", "Great sound, picture, and price", "Bad cable, sadly"]
    assert [each.text for each in read("a.txt", "\n".join(texts))] == texts


def test_two_stray_quotes_in_a_tsv_do_not_join_the_rows_between_them(read):
    texts = ['"he said hi', "good film", 'the screen is 5"']
    assert [each.text for each in read("a.tsv", "text\tlabel\n" + "\t1\n".join([*texts, ""]))] == texts


def test_one_bad_row_of_a_tsv_leaves_the_others_quoted(read):
    documents = read("a.tsv", delimited(delimiter="\t") + '9\t"broken" row\t1\n')
    assert [each.text for each in documents] == [*(row["text"] for row in ROWS), None]


def test_half_a_character_in_utf_16_costs_only_its_row(read):
    documents = read("a.csv", "text\nb\ud83dd\nfine\n".encode("utf-16", "surrogatepass"))
    assert [each.reason is None for each in documents] == [False, True]


@pytest.mark.parametrize(
    ("files", "doubt"),
    [
        ({"a.csv": "Loved it\nthe worst film ever made"}, "'Loved it' as the header of a.csv; --no-header"),
        ({"a.csv": "id,text,label\n1,good film\nand more,1"}, "such as line 2, have fewer fields"),
        ({"a.csv": "text,class,sentiment\na,1,0"}, "no labels, as they could be in class or sentiment"),
        ({"a.csv": "text\na", "b.csv.xz": ""}, "such as b.csv.xz, will not be read"),
        ({"a.csv": "text\na", "a.jsonl": JSONL}, "its rows count twice"),
        ({"a.csv": "text\ncafé".encode("cp1252")}, "If these look wrong, pass --encoding: café"),
        ({"a.csv": "text\ncafÃ©"}, "such as a.csv:1, the text has marks of a wrong encoding"),
    ],
)
def test_what_may_be_a_misread_is_among_the_doubts(tmp_path, files, doubt):
    assert doubt in " ".join(survey(open_corpus(Reading(corpus=str(save(tmp_path, files)))))["doubts"])


def test_a_stray_quote_does_not_swallow_the_rows_after_it(read):
    documents = read("stray.csv", 'text,label\nfirst,1\n"never closed,0\nthird,1\none,too,many\nfifth,0\n')
    assert [each.text for each in documents] == ["first", None, "third", None, "fifth"]
    assert "line 3" in documents[1].reason and "line 5" in documents[3].reason


def test_with_one_column_a_comma_is_text(read):
    assert [each.text for each in read("one.csv", 'text\ngood, really\n"so, so"\n')] == ["good, really", "so, so"]


def test_a_tsv_without_quoting_keeps_its_quotes(read):
    documents = read("glue.tsv", 'sentence\tlabel\n"wow" they said\t1\n" open\t0\nplain\t1\n')
    assert [each.text for each in documents] == ['"wow" they said', '" open', "plain"]


def test_another_encoding_is_read_when_named(read):
    assert read("old.csv", "text\ncafé €5\n".encode("cp1252"), encoding="cp1252")[0].text == "café €5"


def test_a_file_with_no_header_is_not_read_as_if_it_had_one(read):
    content = "a fine and moving film,1\ndull from start to end,0\n"
    assert [each.label for each in read("bare.csv", content, label="2")] == ["1", "0"]
    doubtful = "what did you make of it\ndull from start to end\n"
    with pytest.raises(InputError, match="--no-header"):
        read("bare.csv", doubtful)
    assert len(read("bare.csv", doubtful, no_header=True)) == 2
    assert [each.text for each in read("pandas.csv", ",0,1\n0,a fine film,1\n", text="0")] == ["a fine film"]


def test_ids_are_made_from_the_file_and_row_and_kept_columns_become_text(read):
    rows = [
        {"id": 5, "body": "fine", "stars": 4.5, "tags": ["a"]},
        {"id": 6, "body": "dull", "stars": None, "tags": []},
    ]
    assert [(each.doc_id, each.meta) for each in read("a.parquet", parquet(rows), keep=("stars", "tags"))] == [
        ("a.parquet:1", {"stars": "4.5", "tags": '["a"]'}),
        ("a.parquet:2", {"stars": None, "tags": "[]"}),
    ]


def test_the_only_column_of_prose_is_the_text_but_two_are_a_question(read):
    assert read("one.jsonl", '{"key": "a1", "said": "this was a fine film"}')[0].text == "this was a fine film"
    with pytest.raises(InputError, match="with one of: claim, reply"):
        read("two.jsonl", '{"claim": "a man is asleep", "reply": "a man is awake"}')


def test_a_field_that_first_appears_far_down_can_be_kept(read):
    assert read("sparse.jsonl", '{"text": "a"}\n' * 1500 + '{"text": "b", "x": 1}', keep="x")[-1].meta == {"x": "1"}


def test_a_folder_is_read_in_order_with_names_that_tell_its_files_apart(tmp_path):
    for name in ("b/part.csv", "a/part.csv", "_temporary/part.csv", "a/.hidden.csv", "a/notes.txt", "store/x.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text\nfine\n")
    corpus = open_corpus(Reading(corpus=(str(tmp_path), str(tmp_path / "b/*.csv"))), outside=tmp_path / "store")
    assert [each.doc_id for each in corpus.documents()] == ["a/part.csv:1", "b/part.csv:1"]


def test_a_broken_link_among_images_is_a_failed_row(tmp_path):
    (tmp_path / "gone.png").symlink_to("nowhere.png")
    (document,) = open_corpus(Reading(corpus=(str(tmp_path),))).documents()
    assert document.has_failed and "does not exist" in document.reason


def test_a_table_that_hides_a_folders_images_is_named(tmp_path):
    (tmp_path / "cat.jpg").touch()
    (tmp_path / "about.json").write_text('{"made": 2026, "by": "us", "for": "them"}')
    with pytest.raises(InputError, match=r"another kind than about.json, such as cat.jpg, will not be read"):
        open_corpus(Reading(corpus=(str(tmp_path),)))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.jsonl", JSONL, {"text": "txet"}, "no column 'txet' for --text. Did you mean 'text'"),
        ("a.csv", delimited(), {"keep": "topic"}, "no column 'topic' for --keep"),
        ("a.csv", "text,text\na,b\n", {"text": "text"}, "2 columns named 'text'"),
        ("a.csv", "text,label\n", {}, "no rows"),
        ("a.csv", "", {}, "no rows"),
        ("a.csv", delimited(), {"encoding": "klingon"}, "klingon is not a text encoding"),
        ("a.csv", parquet(), {}, "is a Parquet file, not text"),
        ("a.txt", "a fine film\t1\ndull\t0\n", {}, "--input-format tsv, or lines"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\nsize 9", {}, "git lfs pull"),
        ("a.csv", "<!DOCTYPE html>\n<p>Sign in</p>", {}, "looks like a web page"),
        ("a.csv", "id,text\n" + 'a","b\n' * 3000, {}, "do not pair up from here on"),
        ("a.csv", delimited(), {"sheet": "March"}, "no file to which --sheet applies"),
        ("a.json", '{"positive": ["good", "fine"], "negative": ["bad"]}', {}, "--json-key"),
        ("a.xlsx", "text\nfine\n", {}, "cannot be read as xlsx"),
        ("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', {}, "--json-key"),
        ("a.json", '{"train": [{"text": "a"}]}', {"json_key": "test"}, "no list under 'test'"),
        ("a.json", '[{"text": "a"}, {"text": }, {"text": "c"}]', {}, "from line 1 on: not valid JSON"),
        ("a.jsonl", JSONL, {"split": "test"}, "--split and --subset are for data sets"),
        ("a.jsonl", JSONL, {"limit": 1, "sample": 1}, "--limit or --sample"),
        ("a.jsonl", "plain words\n", {}, "line 1, not valid JSON"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-20], {}, "a.jsonl.gz cannot be read"),
        ("a.parquet", parquet()[:-20], {}, "a.parquet cannot be read as parquet"),
        ("a.csv", "", {"input_format": "cvs"}, "no --input-format 'cvs'. Did you mean 'csv'"),
        ("a.docx", "", {}, "format of .*a.docx is unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read(name, content, **options)


def test_one_object_among_texts_is_a_bad_row_and_not_the_form_of_all(read):
    rows = [{"text": "it was fine"}, {"text": {"body": "an odd row"}}, {"text": "it was dull"}]
    documents = read("a.jsonl", "\n".join(map(json.dumps, rows)))
    assert [each.text for each in documents if not each.reason] == ["it was fine", "it was dull"]
