"""Text is read as it was typed, whatever its encoding, and a damaged byte costs only its own row."""

import pytest

from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import Reading
from support.forms import save, table

HUNGARIAN = ["A főszereplő gyönyörűen játszott", "Az előadás hosszú és unalmas volt", "Kitűnő étel, hűvös kiszolgálás"]
ROMANIAN = ["Mâncarea a fost bună şi caldă", "Preţul este prea mare pentru această cameră", "Mulţumesc, revin curând"]
RUSSIAN = ["Этот фильм очень хороший и добрый", "Сюжет затянут и предсказуем", "Актёры играют прекрасно"]
CHINESE = ["这部电影非常好看", "服务态度很差", "下次还会再来"]


def texts_in(folder, files):
    return [each.text for each in open_corpus(Reading(corpus=str(save(folder, files)))).documents()]


@pytest.mark.parametrize(
    ("texts", "encoding"),
    [
        (HUNGARIAN, "cp1250"),
        (ROMANIAN, "cp1250"),
        ([*HUNGARIAN * 70, "„Remek” – mondta…"], "cp1250"),
        (["Ten film byl opravdu skvělý, herci výborní"], "cp1250"),
        (RUSSIAN[:1], "cp1251"),
        (RUSSIAN * 9, "utf-16-le"),
        (['the "café" was good; a €5 film, isn’t it'], "cp1252"),
        (["plain" * 100] * 2500 + ["a late café"], "cp1252"),
        (["plain" * 100] * 2500 + ["a late café"], "utf-8"),
        (["plain " * 1000 + "a late café"], "utf-8"),
        (['<meta charset="iso-8859-1"> a café'], "utf-8"),
    ],
)
def test_a_file_is_read_as_it_was_typed(read, texts, encoding):
    content = table([{"text": text} for text in texts], ["text"]).encode(encoding)
    assert [each.text for each in read("a.csv", content)] == texts


@pytest.mark.parametrize("texts", [HUNGARIAN[:2], RUSSIAN, CHINESE])
@pytest.mark.parametrize(("repeats", "damaged"), [(1, [0]), (10, [1]), (10, [0, 3, 5]), (200, [300])])
def test_damaged_lines_of_utf_8_cost_only_themselves(read, texts, repeats, damaged):
    lines = [text.encode() for text in texts * repeats]
    for index in damaged:
        lines.insert(index, b"caf\xe9 noir")
    documents = read("a.csv", b"\n".join([b"text", *lines]))
    assert [each.text for each in documents if not each.reason] == texts * repeats
    assert [index for index, each in enumerate(documents) if "--encoding" in (each.reason or "")] == damaged


def test_a_byte_order_mark_holds_despite_a_damaged_line(read):
    first, last = read("a.csv", "text\ncafé\n".encode("utf-8-sig") + b"caf\xe9")
    assert first.text == "café" and "not valid utf-8" in last.reason


def test_each_text_file_of_a_folder_has_its_own_encoding(tmp_path):
    files = {
        f"{name}.txt": "The café\nwas “fine”\n".encode(name) for name in ("cp1252", "utf-16", "utf-8", "utf-8-sig")
    }
    assert texts_in(tmp_path, files | {"README.txt": "About these"}) == ["The café\nwas “fine”"] * 4


def test_a_folder_of_several_code_pages_is_guessed_file_by_file(tmp_path):
    typed = {HUNGARIAN[0]: "cp1250", RUSSIAN[0]: "cp1251", "Le café était très bon": "cp1252"}
    files = {f"{number}.txt": text.encode(typed[text]) for number, text in enumerate(typed)}
    assert texts_in(tmp_path, files) == list(typed)
