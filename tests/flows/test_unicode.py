"""Awkward texts through a whole audit, with each kind of tokenizer."""

import random

import pytest
from transformers import AutoTokenizer

from support import tiny
from support.unicode import TOKENIZERS, random_text

WORDS = {
    "ok 👍🏽 i ⭢ j": ["ok", "👍🏽", "i", "⭢", "j"],
    "unbelievably\nbad": ["unbelievably", "bad"],
    "This is[SEP]a [MASK] test [PAD]": ["this", "is", "[", "sep", "]", "a", "[", "mask", "]", "test", "[", "pad", "]"],
    "<s>old</s>": ["<", "s", ">", "old", "</", "s", ">"],
    "foo 雲 bar": ["foo", "雲", "bar"],
    "foo 霧 naïve": ["foo", "霧", "naïve"],
}
CHINESE = "电影非常好看 naïve"


@pytest.fixture(scope="module", params=TOKENIZERS)
def folder(request, tmp_path_factory):
    tokenizer = TOKENIZERS[request.param]()
    module = tiny.classifier("roberta" if request.param == "byte-level" else "bert", tokenizer, num_hidden_layers=1)
    saved = tiny.save(module, tokenizer, tmp_path_factory.mktemp(request.param))
    assert AutoTokenizer.from_pretrained(saved).tokenize("\x01ﬁne\nİ") == tokenizer.tokenize("\x01ﬁne\nİ")
    return saved


@pytest.mark.slow
def test_words_are_stored_as_typed_and_blank_rows_cost_only_themselves(audit, ask, corpus, folder):
    texts = ["good", "", " ", None, *WORDS, CHINESE]
    result = audit(
        corpus(texts), "--model", folder, "--explainer=gates", "--games=all", "--shard-size=100", summary=True
    )
    assert ask("select status, reason from documents where row_index < 4 order by row_index") == [
        ("ok", None),
        ("skipped", "the text is empty (corpus.jsonl, line 2)"),
        ("skipped", "the text is empty (corpus.jsonl, line 3)"),
        ("skipped", "the text is missing (corpus.jsonl, line 4)"),
    ]
    assert ask("select distinct row_index from game_steps order by 1") == [(0,), *((row,) for row in range(4, 11))]
    played = "from game_steps where row_index = 0 and method = 'gates' and isfinite(probability)"
    assert ask(f"select game, count(*), min(hidden_count) {played} group by 1 order by 1") == [
        ("hiding", 21, 0),
        ("revealing", 21, 0),
    ]

    scored = "from word_scores join documents using (row_index) where isfinite(score) and score <> 0"
    words = dict(ask(f"select text, list(word order by char_start) {scored} group by text"))
    chinese = words.pop(CHINESE)  # SentencePiece makes one token, and so one word, of a run of unknown characters
    assert chinese in (["电影", "非常", "好看", "naïve"], CHINESE.split())
    assert words == {"good": ["good"], **WORDS}
    every = [chinese, *words.values()]
    assert dict(ask("select word, sum(doc_count) from class_words group by word")) == {
        word: sum(word in each for each in every) for some in every for word in some
    }
    assert not any(piece in result.out for piece in ("Ġ", "##", "▁", "[unk]", "<unk>", "[UNK]"))

    tokenizer = AutoTokenizer.from_pretrained(folder)
    controls = list(set(tokenizer.all_special_ids) - {tokenizer.unk_token_id})
    assert ask(f"select distinct count(*) from token_scores where token_id in {controls} group by row_index") == [(2,)]


def test_any_text_is_stored_as_it_came_and_sql_slices_it_as_python_does(audit, ask, corpus, folder):
    generator, tokenizer = random.Random(0), AutoTokenizer.from_pretrained(folder)
    texts = [random_text(generator) for _ in range(300)]
    audit(corpus(texts), "--model", folder, "--explainer=gradcam", "--shard-size=128")
    readable = {row for row, text in enumerate(texts) if text.strip() and tokenizer.tokenize(text)}
    assert ask("select text, status from documents order by row_index") == [
        (text, "ok" if row in readable else "skipped") for row, text in enumerate(texts)
    ]
    for view in "token_scores", "word_scores":
        slices = ask(
            "select row_index, char_start, char_end, text[char_start + 1 : char_end]"
            f" from {view} join documents using (row_index)"
        )
        assert {row for row, *_ in slices} == readable
        for row, start, end, sliced in slices:
            assert sliced == texts[row][start:end] and len(sliced) == end - start
