import numpy as np
import pytest

from saliency_ops import Explainer, InputError
from saliency_ops.basics.arrays import softmax
from saliency_ops.problems import tokenizing
from saliency_ops.problems.texts import Texts
from support import tiny
from support.models import load, scores
from support.plain import Plain, error

TOKENIZERS = [tiny.wordpiece_tokenizer, tiny.bpe_tokenizer, tiny.sentencepiece_tokenizer]


def text_of(count):
    """A text of `count` tokens, the two special ones included."""
    return "a" + " good" * (count - 3)


def test_a_text_past_the_models_positions_is_cut_and_marked(model, plain):
    """The tiny tokenizers state no maximum length, and RoBERTa's table of 514 positions holds only 512 tokens."""
    counts = range(510, 516)
    assert [len(plain.ids(text_of(count))) for count in counts] == list(counts)
    examples = model.problem.encode([text_of(count) for count in counts])
    assert [len(example) for example in examples] == [510, 511, 512, 512, 512, 512]
    assert [example.is_truncated for example in examples] == [False, False, False, True, True, True]
    (result,) = scores(model, ["a " + "good " * 600 + "awful"], ["gradcam"])
    assert error(result["gradcam:layer=0"], plain.gradcam(text_of(512), 0)) < 1e-3


def test_max_length_cuts_sooner_and_counts_the_special_tokens(tiny_model):
    whole, cut = Explainer(tiny_model, ["gates"], "fp32", max_length=5).explain(
        ["a good film", "a good film, bad plot"]
    )
    assert whole.tokens == cut.tokens == ["[CLS]", "a", "good", "film", "[SEP]"]
    assert (whole.is_truncated, cut.is_truncated) == (False, True)
    assert [word for word, _ in cut.word_scores("gates")] == ["a", "good", "film"]
    assert error(cut.logits, Plain.load(tiny_model).logits("a good film")) < 1e-4


def test_the_tokenizers_own_maximum_is_kept(tiny_model, tmp_path):
    plain = Plain.load(tiny_model)
    plain.tokenizer.model_max_length = 8
    (example,) = load(tiny.save(plain.module, plain.tokenizer, tmp_path)).problem.encode([text_of(20)])
    assert (len(example), example.is_truncated) == (8, True)


@pytest.mark.parametrize(
    ("family", "max_length"), [("bert", -1), ("bert", 0), ("bert", 2), *((each, 513) for each in tiny.FAMILIES)]
)
def test_a_max_length_that_the_model_cannot_take_is_refused_with_the_range(folder, max_length):
    with pytest.raises(InputError, match=f"--max-length must be from 3 to 512 .* not {max_length}"):
        load(folder, max_length=max_length)


def test_padding_and_truncation_saved_with_a_tokenizer_are_ignored(tiny_model, tmp_path):
    plain = Plain.load(tiny_model)
    plain.tokenizer(["fine"], padding="max_length", truncation=True, max_length=6)
    model = load(tiny.save(plain.module, plain.tokenizer, tmp_path))
    assert [len(example) for example in model.problem.encode(["fine", text_of(20)])] == [3, 20]


@pytest.mark.parametrize("make", TOKENIZERS)
def test_typed_markers_stay_text(make):
    tokenizer = make()
    texts = ["This is[SEP]a [MASK] test [PAD]", "<s>old</s>", "a <mask> b<pad>"]
    controls = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    for example in Texts(tokenizer, 512).encode(texts):
        assert example.content.tolist() == [False, *[True] * (len(example) - 2), False]
        assert not controls & set(example.inputs["input_ids"][1:-1].tolist())


@pytest.mark.parametrize("make", TOKENIZERS)
def test_a_typed_marker_is_spelled_with_ordinary_tokens_and_leaves_the_tokenizer_as_it_was(make):
    tokenizer = make()
    before, inputs = tokenizer.backend_tokenizer.to_str(), Texts(tokenizer, 512)
    for marker in set(tokenizer.all_special_tokens) - {tokenizer.unk_token}:
        (example,) = inputs.encode([("good", f"a{marker}a")])
        spelt = tokenizer.decode(example.inputs["input_ids"][example.content].tolist())
        assert spelt.replace(" ", "").lower() == f"gooda{marker}a".lower()
    assert tokenizer.backend_tokenizer.to_str() == before


@pytest.mark.parametrize("make", TOKENIZERS)
@pytest.mark.parametrize("in_pairs", [False, True])
def test_long_texts_are_tokenized_a_few_at_a_time(make, in_pairs, monkeypatch):
    tokenizer, calls = make(), []
    texts = [" ".join(tiny.reviews()[start : start + count]) for start, count in enumerate([1, 2, 30, 1, 9, 8, 7, 1])]
    rows = [(text, text[:20]) if in_pairs else (text,) for text in texts]
    expected = [tokenizer(*row, truncation=True, max_length=64)["input_ids"] for row in rows]
    call = type(tokenizer).__call__

    def watched(self, *columns, **options):
        calls.append([sum(map(len, row)) for row in zip(*columns, strict=True)])
        return call(self, *columns, **options)

    monkeypatch.setattr(type(tokenizer), "__call__", watched)
    monkeypatch.setattr(tokenizing, "_CHARACTERS_PER_CALL", 1000)
    examples = Texts(tokenizer, 64).encode(rows if in_pairs else texts)
    assert [example.inputs["input_ids"].tolist() for example in examples] == expected
    assert all(sum(sizes) <= 1000 or len(sizes) == 1 for sizes in calls) and len(calls) < len(rows)
    for example in examples:  # a view would keep the whole text's tokens alive
        arrays = *example.inputs.values(), example.content, example.segments, example.offsets
        assert all(array.base is None or array.base.size == array.size for array in arrays)


@pytest.mark.parametrize("make", TOKENIZERS)
def test_an_unknown_token_is_content(make):
    (example,) = Texts(make(), 512).encode(["foo 雲 bar"])
    assert example.content[1:-1].all()


def test_probabilities_survive_huge_logits():
    assert softmax(np.float32([1000, 1000 + np.log(3)])) == pytest.approx([0.25, 0.75], abs=1e-4)


@pytest.mark.parametrize("make", TOKENIZERS)
@pytest.mark.parametrize("side", ["right", "left"])
def test_a_pair_is_cut_as_its_tokenizer_cuts_it(make, side):
    tokenizer = make()
    tokenizer.truncation_side = side
    words = ["a", "good", "film", "is", "a", "bad", "plot", "to", "me"]
    pairs = [(" ".join(words[:one]), " ".join(words[-other:])) for one in range(1, 10) for other in range(1, 10)]
    for limit in 11, 12:
        for pair, example in zip(pairs, Texts(tokenizer, limit).encode(pairs), strict=True):
            theirs = tokenizer(*pair, truncation=True, max_length=limit)
            assert {name: values.tolist() for name, values in example.inputs.items()} == {
                name: values for name, values in theirs.items() if name != "attention_mask"
            }
            assert example.unread_count == len(tokenizer(*pair)["input_ids"]) - len(theirs["input_ids"])
