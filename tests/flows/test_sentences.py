"""Scores by sentence, in the store, the library and the terminal. The texts are joined from known sentences."""

from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from scipy.special import expit

from saliency_ops import Explainer, connect
from saliency_ops.tasks.audit.stages import sentences as stage

FIRST, SECOND = (
    ["Dr. Zoe\u0308 paid 3.5 € for it 😀, which is more than she had meant to.", "It was\ngood!"],
    ["“A bad plot.”", "Dull, e.g. The End."],
)
LONG = [
    f"Visit {number} was {'good ' * (number == 4)}{'bad ' * (number == 7)}like all of the ones we had."
    for number in range(12)
]
OF_WORDS = """select sum(words.score) from sentence_scores as own join word_scores as words using (row_index, segment)
    where words.char_start >= own.char_start and words.char_end <= own.char_end
    group by row_index, segment, own.char_start order by row_index, segment, own.char_start"""


def by_keywords(texts):
    """The logit is 2 for each "good", and -1 for each "bad"."""
    return expit([2 * text.count("good") - text.count("bad") for text in texts])


def test_the_view_has_each_sentence_of_a_pair_with_the_sum_of_its_words(audit, corpus, tiny_models, monkeypatch):
    monkeypatch.setattr(stage, "_ROWS_A_FILE", 2)
    pairs = [(" ".join(FIRST), "  ".join(SECOND)), ("", ""), (" Fine. ", "ok")]
    folder, options = tiny_models("roberta"), ["--text=a", "--text-pair=b", "--explainer=cat", "--shard-size=1"]
    audit(corpus([{"a": one, "b": other} for one, other in pairs]), f"--model={folder}", *options)
    views = connect()
    rows = views.sql(
        "select row_index, segment, char_start, char_end, sentence, score from sentence_scores order by all"
    ).fetchall()
    assert [row[4] for row in rows] == [*FIRST, *SECOND, "Fine.", "ok"]
    assert all(pairs[row][segment][start:end] == sentence for row, segment, start, end, sentence, _ in rows)
    assert [row[5:] for row in rows] == [pytest.approx(each) for each in views.sql(OF_WORDS).fetchall()]
    frame = Explainer(folder, ["cat"]).explain(pairs[::2]).to_frame(by="sentence")
    assert frame[["sentence", "cat"]].values.tolist() == [[row[4], pytest.approx(row[5], abs=1e-4)] for row in rows]
    assert len(list(Path("saliency-store").glob("runs/*/sentences/*"))) == 2


@pytest.mark.slow
def test_sentences_are_redacted_forgotten_and_repaired_with_their_texts(audit, corpus, saliency, ask):
    rows = [
        {"id": "kept", "text": "Write to jo.doe@example.com now. A good film."},
        {"id": "gone", "text": "Bad. Dull."},
    ]
    audit(corpus(rows), "--id=id", "--redact=email", "--explainer=cat")
    Path("ids").write_text("gone")
    assert saliency("forget", "--ids=ids").status == 0
    (path,) = Path("saliency-store").glob("runs/*/sentences/**/*.parquet")
    path.write_bytes(b"torn")
    assert saliency("verify", "--workers=0").status == 0
    ((text,),) = ask("select text from documents")
    assert "jo.doe" not in text
    assert ask("select doc_id, sentence from sentence_scores order by char_start") == [
        ("kept", text.removesuffix(" A good film.")),
        ("kept", "A good film."),
    ]


@pytest.mark.filterwarnings("ignore:Reading the one output")
def test_a_long_text_is_shown_by_sentence_first_and_unread_sentences_have_no_score():
    def explained(text, **options):
        return Explainer(by_keywords, ["leave-one-out"], classes=["liked"], **options).explain([text], "liked")[0]

    whole = explained(" ".join(LONG))
    expected = [(each, pytest.approx({4: 2, 7: -1}.get(number, 0), abs=1e-4)) for number, each in enumerate(LONG)]
    assert whole.sentence_scores("leave-one-out") == expected
    page = BeautifulSoup(whole._repr_html_(), "html.parser")
    assert [each.text for each in page.find_all("li")] == [f"{LONG[4]} +2", f"{LONG[7]} -1"]
    assert [each.text for each in page.find_all("span")] == [LONG[4], LONG[7], "good", "bad"]
    assert explained(" ".join(LONG), max_length=15).sentence_scores("leave-one-out") == expected[:2]
    assert "<li>" not in explained(" ".join(LONG[:5]))._repr_html_()


def test_explain_lists_every_sentence_on_request_and_the_strongest_of_a_long_text(saliency, tiny_model):
    def lines(*options):
        return saliency("explain", " ".join(LONG), "--model", tiny_model, "--explainer=cat", *options).out.splitlines()

    listed = [line.split(maxsplit=1) for line in lines("--unit=sentence")[3:]]
    assert [sentence for _, sentence in listed] == LONG
    best = max(listed, key=lambda each: float(each[0]))
    title, first, *_ = lines()[3:]
    assert "strongest sentences for" in title and first.split(maxsplit=1) == best
    assert lines("--unit=word")[3].strip() == " ".join(LONG)


def test_a_run_without_sentences_gets_them_when_its_audit_is_repeated(audit, corpus, ask, monkeypatch):
    arguments = corpus(["Bad. Dull."]), "--explainer=cat"
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(stage.Sentences, "outputs", lambda *_: [])
        audit(*arguments)
    assert ask("from sentence_scores") == []
    assert "Explaining" not in audit(*arguments).err
    assert ask("select sentence from sentence_scores order by char_start") == [("Bad.",), ("Dull.",)]
