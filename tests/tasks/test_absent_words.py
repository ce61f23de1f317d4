import pytest

from saliency_ops.tasks.report.absent_words import absent_word_notices
from saliency_ops.tasks.settings.cues import accepted_cues
from saliency_ops.tasks.store import Store
from support.stores import document, write_run


def write(root, texts, accept, run_id="run"):
    documents = [document(text, "a", [1] * len(text.split())) for text in texts]
    settings = {"accept": list(accepted_cues([accept])), "min_doc_count": 2}
    return Store.at(write_run(root, documents, settings=settings, run_id=run_id))


def test_a_misspelt_word_gets_the_nearest_words_but_never_a_rare_one(tmp_path):
    store = write(tmp_path, ["wonderful film", "wonderful news", "wonderfool"], "Wonderfull, news, film + xyz")
    assert absent_word_notices(store, "run") == [
        "--accept names 'wonderfull', which is not a word of any explained document. Did you mean 'wonderful'?",
        "--accept names 'xyz', which is not a word of any explained document.",
    ]


def test_a_word_in_any_window_of_a_backfill_is_not_absent(tmp_path):
    write(tmp_path, ["good film"], "good", "monday")
    store = write(tmp_path, ["bad film"], "good", "tuesday")
    assert absent_word_notices(store, "monday", "tuesday") == []
    assert len(absent_word_notices(store, "tuesday")) == 1


def test_without_accepted_words_there_is_no_notice(tmp_path):
    assert absent_word_notices(write(tmp_path, ["good film"], ""), "run") == []


@pytest.mark.parametrize(
    ("typed", "cues"),
    [
        ("非常好看, อร่อยมาก", ("อร่อยมาก", "非常好看")),
        ("Tシャツ", ("tシャツ",)),
        ("“Best wishes”", ("best wishes",)),
        ("好看 + 不", ("不 + 好看",)),
    ],
)
def test_words_that_a_token_may_have_joined_can_be_accepted(typed, cues):
    assert accepted_cues([typed]) == cues
