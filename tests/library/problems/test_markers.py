"""Special tokens that a model's owner added are read as the tokenizer reads them. The architecture's stay text."""

import pytest
import torch
from tokenizers import AddedToken
from transformers import AutoTokenizer

from saliency_ops import Explainer
from saliency_ops.problems.texts import Texts
from saliency_ops.problems.tokenizing import added_markers
from support import tiny
from support.plain import error

MARKERS = ["[/E1]", "[E1]"]
TEXTS = ["[E1] aspirin [/E1] eased the pain", "the [E1] soup [/E1] was cold", "a ([E1]good[/E1]), [E1][/E1]."]


@pytest.fixture(params=[tiny.wordpiece_tokenizer, tiny.bpe_tokenizer, tiny.sentencepiece_tokenizer])
def unmarked(request):
    return request.param()


@pytest.fixture(params=["add_special_tokens", "add_tokens", "stripping"])
def tokenizer(request, unmarked, tmp_path):
    if request.param == "add_special_tokens":
        unmarked.add_special_tokens({"additional_special_tokens": MARKERS})
    else:
        strips = request.param == "stripping"
        unmarked.add_tokens([AddedToken(each, lstrip=strips, rstrip=strips) for each in MARKERS], special_tokens=True)
    unmarked.save_pretrained(tmp_path)
    return AutoTokenizer.from_pretrained(tmp_path)


def test_an_architectures_own_tokenizer_has_no_added_markers(unmarked):
    assert added_markers(unmarked) == []


def test_added_markers_get_the_tokenizers_own_ids_and_are_content(tokenizer):
    assert added_markers(tokenizer) == MARKERS
    before, inputs = tokenizer.backend_tokenizer.to_str(), Texts(tokenizer, 512)
    for text, example in zip(TEXTS, inputs.encode(TEXTS), strict=True):
        assert example.inputs["input_ids"].tolist() == tokenizer(text)["input_ids"]
        assert example.content[1:-1].all()
    assert inputs.encode([TEXTS[:2]])[0].inputs["input_ids"].tolist() == tokenizer(*TEXTS[:2])["input_ids"]
    assert tokenizer.backend_tokenizer.to_str() == before


def test_an_added_marker_is_a_word_of_its_own(tokenizer):
    inputs, text = Texts(tokenizer, 512), TEXTS[2]
    words = [text[word.char_start : word.char_end] for word in inputs.words(*inputs.encode([text]))]
    assert words == ["a", "(", "[E1]", "good", "[/E1]", "),", "[E1]", "[/E1]", "."]


def test_the_architectures_markers_stay_text_beside_added_ones(tokenizer):
    (example,) = Texts(tokenizer, 512).encode([f"[E1] a{tokenizer.sep_token}a {tokenizer.mask_token} [/E1]"])
    special = {each for each, token in tokenizer.added_tokens_decoder.items() if token.special}
    read = [each for each in example.inputs["input_ids"][1:-1].tolist() if each in special]
    assert tokenizer.convert_ids_to_tokens(read) == ["[E1]", "[/E1]"]


def test_the_tokens_of_a_chat_template_or_with_a_role_stay_text():
    tokenizer = tiny.bpe_tokenizer()
    tokenizer.add_special_tokens({"pad_token": "[PAD]", "additional_special_tokens": ["<|im_start|>", "[E1]"]})
    tokenizer.chat_template = "{% for message in messages %}<|im_start|>{{ message.content }}{% endfor %}"
    (example,) = Texts(tokenizer, 512).encode(["<|im_start|>[PAD][E1]"])
    assert {"<|im_start|>", "[PAD]", "[E1]"} & {*tokenizer.convert_ids_to_tokens(example.inputs["input_ids"])} == {
        "[E1]"
    }


def test_a_tokenizer_that_is_set_to_split_its_special_tokens_still_does():
    tokenizer = tiny.wordpiece_tokenizer()
    tokenizer.add_special_tokens({"additional_special_tokens": MARKERS})
    tokenizer.split_special_tokens = True
    (example,) = Texts(tokenizer, 512).encode(TEXTS[:1])
    assert example.inputs["input_ids"].tolist() == tokenizer(TEXTS[0])["input_ids"]
    assert added_markers(tokenizer) == []


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_model_with_added_markers_gives_its_own_logits_and_scores_them(family, tmp_path):
    tokenizer = tiny.tokenizer_for(family)
    tokenizer.add_special_tokens({"additional_special_tokens": MARKERS})
    module = tiny.classifier(family, tokenizer)
    for found in Explainer(tiny.save(module, tokenizer, tmp_path), ["gates"]).explain(TEXTS):
        with torch.no_grad():
            assert error(found.logits, module(**tokenizer(found.text, return_tensors="pt")).logits[0].numpy()) < 1e-4
        assert dict(found.word_scores("gates"))["[E1]"] != 0
