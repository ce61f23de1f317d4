"""Files whose texts or labels are not a plain column, and ordinary files that only look like them."""

import csv
import json
from pathlib import Path

import pytest

from saliency_ops import InputError
from saliency_ops.tasks.corpus.gold import read_labels
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.survey import survey
from saliency_ops.tasks.settings import Reading
from support.forms import lines, table, workbook

CASES = Path(__file__).parent / "cases"
TEXTS = [row["text"] for row in csv.DictReader((CASES / "stars.csv").read_text().splitlines())]
SIDES, TAGS = ["NEGATIVE", "POSITIVE"], ["rude", "threat", "insult"]
STARS = ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]


def case(name, classes=(), **options):
    return list(open_corpus(Reading(corpus=str(CASES / name), **options), classes=classes).documents())


def meanings(labels, classes, head="single-label"):
    reading, _ = read_labels(dict.fromkeys(filter(None, labels), 1), head, classes, {}, is_guessed=True)
    return [label and reading.classes_of(label) for label in labels]


def pairs(documents):
    return [(each.text, each.label) for each in documents]


@pytest.mark.parametrize(
    "name", ["fasttext.txt", "at-label.txt", "label-space-text.txt", "doccano.jsonl", "chat.jsonl", "tokens.jsonl"]
)
def test_texts_and_labels_come_apart_with_no_flag(name):
    documents = case(name)
    assert [each.text.removesuffix(" .") for each in documents] == TEXTS
    assert meanings([each.label for each in documents], SIDES) == [["POSITIVE"], ["NEGATIVE"]] * 6


@pytest.mark.parametrize(
    ("form", "labels"),
    [
        ("{text} __label__{label}", ["a", "b"]),
        ("__label__{label}\t{text}", ["a", "b"]),
        ("__label__{label} , {text}", ["1", "2"]),
        ("{text} {label}", ["1", "0"]),
        ("{text} @{label}", ["positive", "negative"]),
        ("{text};{label}", ["joy", "anger"]),
        ("{label}|{text}", ["joy", "anger"]),
        ("{label}: {text}", ["spam", "ham"]),
        ("{label} {text}", ["4", "2"]),
        ("{label} {text}", ["+1", "-1"]),
    ],
)
def test_a_label_is_found_on_either_side_of_the_line(read, form, labels):
    rows = list(zip(TEXTS, labels * 6, strict=True))
    assert pairs(read("a.txt", "\n".join(form.format(text=text, label=label) for text, label in rows))) == rows


def test_a_fasttext_line_may_have_several_labels_or_none(read):
    documents = read("a.txt", "__label__rude __label__insult you fool\n__label__threat or else\nhello")
    assert [each.text for each in documents] == ["you fool", "or else", "hello"]
    assert meanings([each.label for each in documents], TAGS, "multi-label") == [["rude", "insult"], ["threat"], None]


@pytest.mark.parametrize(
    "texts",
    [
        [f"{number} {text}" for number, text in enumerate(TEXTS, 1)],
        [f"{text} @{name}" for text, name in zip(TEXTS, ["united", "delta"] * 6, strict=True)],
        [f"@{name} {text}" for text, name in zip(TEXTS, ["united", "delta"] * 6, strict=True)],
        [f"{name}: {text}" for text, name in zip(TEXTS, ["Agent", "Customer"] * 6, strict=True)],
        [f"12:30 {text}, write to bob@example.com" for text in TEXTS],
        [f"1,000 times: {text}" for text in TEXTS],
        [f"I think {text.lower()} today" for text in TEXTS],
        ["2 days late", "5 stars from me", *TEXTS],
    ],
)
def test_lines_that_only_look_labelled_stay_whole(read, texts):
    assert pairs(read("a.txt", "\n".join(texts))) == [(text, None) for text in texts]


def test_a_number_that_may_be_a_label_is_refused_until_an_option_settles_it(read):
    content = "2 days late\n5 stars from me\n2 thumbs up\n5 more please"
    with pytest.raises(InputError, match=r"--line-label first.*--line-label none"):
        read("a.txt", content)
    assert pairs(read("a.txt", content, line_label="none"))[0] == ("2 days late", None)
    assert pairs(read("a.txt", content, line_label="first"))[0] == ("days late", "2")


@pytest.mark.parametrize(
    ("classes", "label"), [(TAGS, ()), (["Insult", "Rude", "Threat"], ()), (TAGS, "insult"), ((), TAGS)]
)
def test_columns_named_as_the_classes_are_the_labels(classes, label):
    labels = [each.label for each in case("column-per-class.csv", classes, label=label)]
    assert meanings(labels[:6], TAGS, "multi-label") == [[], TAGS, [], ["rude"], [], ["rude", "threat"]]


def test_an_examined_corpus_is_told_the_classes_and_stays_as_it_was():
    corpus = open_corpus(Reading(corpus=str(CASES / "column-per-class.csv")))
    told = corpus.with_classes(TAGS)
    assert [json.loads(each.label) for each in told.documents()][:4] == [[], TAGS, [], ["rude"]]
    assert "only for a model" in " ".join(corpus.notices) and "only for a model" not in " ".join(told.notices)
    assert not corpus.has_labels and "labels" not in corpus.files[0].reader.form


def test_flags_of_other_names_are_no_labels():
    assert not any(each.label for each in case("column-per-class.csv", SIDES))
    with pytest.raises(InputError, match="'id' does not"):
        case("column-per-class.csv", label=["rude", "id"])


def test_a_row_that_prodigy_rejected_or_ignored_has_no_label(read):
    assert [each.label for each in case("prodigy-reject.jsonl")][:4] == ["POSITIVE", None, "POSITIVE", None]
    rows = [{"text": "a", "accept": ["rude"], "answer": answer} for answer in ("accept", "ignore")]
    assert [each.label for each in read("a.jsonl", lines(rows))] == ['["rude"]', None]
    rows = [{"text": "a", "label": "x", "answer": answer} for answer in ("reject", "Paris")]
    assert [each.label for each in read("a.jsonl", lines(rows))] == ["x", "x"]


def test_label_studios_annotators_decide_by_majority(read):
    def task(*votes, **more):
        made = [{"result": [{"type": "choices", "value": {"choices": [each]}}], **more} for each in votes]
        return {"id": 1, "data": {"text": "a fine film"}, "annotations": made}

    tasks = [task("Positive"), task("Negative", "Positive", "Negative"), task("Negative", "Positive"), task()]
    documents = read("a.json", json.dumps([*tasks, task("Positive", was_cancelled=True)]))
    assert {each.text for each in documents} == {"a fine film"}
    assert meanings([each.label for each in documents], SIDES) == [["POSITIVE"], ["NEGATIVE"], None, None, None]


def test_lists_of_labels_are_read_as_annotation_tools_write_them():
    labels = ["rude#insult", '{"choices": ["rude", "insult"]}', "['rude', 'insult']"]
    assert meanings(labels, TAGS, "multi-label") == [["rude", "insult"]] * 3
    assert meanings(["FOOD#PRICE,c#"], ["FOOD#PRICE", "c#"], "multi-label") == [["FOOD#PRICE", "c#"]]
    assert meanings(["['positive']", "[]", "[1, 0]"], SIDES) == [["POSITIVE"], None, ["NEGATIVE"]]


@pytest.mark.parametrize("name", ["stars.csv", "stars-1-to-4.csv"])
def test_one_is_one_star(name):
    labels = [each.label for each in case(name)]
    assert meanings(labels, STARS) == [[STARS[int(label) - 1]] for label in labels]


def test_a_rating_is_read_however_it_is_written_but_from_zero_it_is_an_index():
    labels = ["4", "4.0", "4 stars", "4 Star", "4/5", "4.0 out of 5 stars", "★★★★☆"]
    assert meanings(labels, STARS) == [["4 stars"]] * 7
    assert meanings(labels, list("12345")) == [["4"]] * 7
    assert meanings(list("01234"), STARS) == [[name] for name in STARS]


def test_a_text_that_spills_into_unnamed_columns_is_skipped_and_a_note_there_is_not(read):
    documents = case("spill-unnamed-columns.csv")
    assert ["spills" in (each.reason or "") for each in documents] == [False, True, False, False]
    shifted = read("a.csv", "text,label,Unnamed: 2\nfine,1,\ngood, but slow,1\ndull,0,check this\nbad,0,\n")
    assert [each.text for each in shifted] == ["fine", None, "dull", "bad"]


def test_a_surveys_further_header_rows_are_no_documents(read):
    assert [each.text for each in case("survey.csv", text="Q1")] == TEXTS
    qualtrics = [["Status", "ResponseId", "Q1"], ["Status", "Response ID", "How was your visit?"]]
    monkey = [["Collector ID", "Respondent ID", "How was your visit today?"], ["", "", "Open-Ended Response"]]
    rows = [["7", str(number), text] for number, text in enumerate(TEXTS)]
    for header in qualtrics, monkey:
        assert [each.text for each in read("a.xlsx", workbook({"Rows": header + rows}))] == TEXTS
        assert [
            each.text for each in read("a.csv", table([dict(enumerate(row)) for row in header + rows], ()))
        ] == TEXTS
    assert len(read("a.csv", "ResponseId,text\n1,fine\n2,Response\n")) == 2


def test_excels_unicode_text_is_a_table():
    found = [(each.doc_id, each.text) for each in case("unicode-text.txt", id="id")]
    assert found == [("000", "fine film"), ("001", "good\r\n\r\nbad"), ("002", "slow")]


def test_pairs_under_a_key_are_read_as_at_the_top(read):
    rows = json.loads((CASES / "pairs-under-key.json").read_text())["test"]
    found = pairs(case("pairs-under-key.json", json_key="test"))
    assert found == pairs(read("a.json", json.dumps(rows))) == list(map(tuple, rows))
    with pytest.raises(InputError, match="--json-key"):
        case("pairs-under-key.json")


def turns(role, content, user, assistant, wrap=str):
    said = [("system", "Be kind."), (user, "first"), (assistant, "reply"), (user, "second")]
    return [{role: who, content: wrap(text)} for who, text in said]


@pytest.mark.parametrize(
    "chat",
    [
        turns("role", "content", "user", "assistant"),
        turns("role", "content", "user", "assistant", lambda text: [{"type": "image"}, {"type": "text", "text": text}]),
        turns("from", "value", "human", "gpt"),
        turns("role", "parts", "user", "model", lambda text: [{"text": text}]),
    ],
)
def test_a_chat_gives_the_users_last_message_or_the_one_that_is_named(read, chat):
    content = lines([{"source": "web", "log": chat}, {"source": "web", "log": chat[:1]}])
    assert [each.text for each in read("a.jsonl", content)] == ["second", None]
    for path, text in {"log": "second", "log.assistant": "reply", "log.user.0": "first"}.items():
        assert read("a.jsonl", content, text=path)[0].text == text


def test_words_that_pandas_wrote_out_are_joined_and_brackets_in_prose_are_not(read):
    assert read("a.csv", table([{"tokens": ["it's", "fine"]}], ["tokens"]))[0].text == "it's fine"
    assert read("a.csv", "text\n['tis] true\n")[0].text == "['tis] true"


def test_single_quotes_are_taken_off(read):
    documents = case("single-quoted.csv")
    assert [each.label for each in documents] == ["sport", "web"] * 3
    assert documents[0].text == "The match ran late, long, and wet; nobody left early, or wanted to."
    assert documents[2].text == '"We won", she said, smiling, and went home, tired.'
    assert pairs(read("a.csv", "'text','label'\n'it''s fine','1'\n'dull','0'")) == [("it's fine", "1"), ("dull", "0")]


@pytest.mark.parametrize("texts", [["'Lovely'", "dull", "'Go away'", "fine"], ["'Tis, good", "'No' he said", "'a'"]])
def test_quoted_speech_keeps_its_quotes(read, texts):
    rows = [{"text": text, "label": 1} for text in texts]
    assert [each.text for each in read("a.csv", table(rows, ["text", "label"]))] == texts


@pytest.mark.parametrize(
    ("name", "key", "shown"),
    [
        ("fasttext.txt", "line label", "fastText"),
        ("chat.jsonl", "text", "user"),
        ("prodigy-reject.jsonl", "labels", "Prodigy"),
        ("single-quoted.csv", "quotes", "single"),
        ("survey.csv", "header", "line 3"),
    ],
)
def test_inspect_shows_what_was_decided(name, key, shown):
    assert shown in survey(open_corpus(Reading(corpus=str(CASES / name))))["files"][0]["form"][key]


@pytest.mark.parametrize("form", ["[{1}] {0}", "{0} ({1})", "{0} #{1}", "label={1} {0}", "{0} - {1}", "{0} => {1}"])
def test_other_ways_to_join_a_label_to_its_line(read, form):
    rows = [(f"The bread was fresh on day {day}.", label) for day, label in enumerate(["positive", "negative"] * 3)]
    assert pairs(read("a.txt", "\n".join(form.format(*row) for row in rows))) == rows


def test_trecs_labels_are_taken_out(read):
    rows = [(f"How did question {number} go ?", label) for number, label in enumerate(["DESC:manner", "NUM:date"] * 3)]
    assert pairs(read("a.txt", "\n".join(f"{label} {text}" for text, label in rows))) == rows


def test_a_folder_of_fasttext_files_is_read_by_line(read, tmp_path):
    for name in ("test.txt", "train.txt"):
        (tmp_path / name).write_text("__label__a fine\n__label__b dull\n")
    assert pairs(open_corpus(Reading(corpus=str(tmp_path))).documents()) == [("fine", "a"), ("dull", "b")] * 2


def test_a_named_format_takes_rotated_logs_too(tmp_path):
    for name in ("app.jsonl", "app.jsonl.1", "notes.md"):
        (tmp_path / name).write_text('{"text": "fine"}')
    found = open_corpus(Reading(corpus=str(tmp_path), input_format="jsonl")).documents()
    assert [each.doc_id for each in found] == ["app.jsonl:1", "app.jsonl.1:1"]
