"""The decoder is the pre-trained base's head: found where it is named, checked, and otherwise asked for."""

import shutil

import pytest

from saliency_ops import Explainer, InputError
from saliency_ops.engine import decoder
from support import adapters, tiny
from support.models import TEXTS, load, one_family
from support.plain import Plain, error


@pytest.fixture
def cardless(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model", ignore=shutil.ignore_patterns("README.md"))


@pytest.fixture
def base(tiny_model):
    return tiny_model.parent / "base"


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """A masked LM of the right sizes, from which the classifier was not fine-tuned."""
    tokenizer = tiny.wordpiece_tokenizer()
    return tiny.save(tiny.masked_lm("bert", tokenizer, seed=7), tokenizer, tmp_path_factory.mktemp("stranger"))


def found(folder, **options):
    return load(folder, decodes=True, **options).decoder.source.folder


def test_it_is_found_from_the_model_card(folder, pretrained):
    assert found(folder) == pretrained


@one_family
def test_it_is_found_from_the_adapter(pretrained, tmp_path):
    adapters.save(adapters.lora(pretrained), tmp_path)
    (tmp_path / "README.md").unlink()
    assert found(tmp_path) == pretrained


def test_it_is_found_from_the_card_of_an_adapters_base(tiny_model, base, tmp_path):
    assert found(adapters.save(adapters.lora(tiny_model, tiny.CLASSES), tmp_path)) == base


def test_it_is_found_from_the_card_of_a_model_that_came_loaded(tiny_model, base):
    plain = Plain.load(tiny_model, base)
    (explanation,) = Explainer(plain.module, ["decoded-gradcam:layer=2"], "fp32").explain([TEXTS[1]])
    assert error(explanation.scores["decoded-gradcam:layer=2"], plain.decoded_gradcam(TEXTS[1], 2)) < 1e-3


def test_it_is_found_from_the_architecture(cardless, base, monkeypatch):
    monkeypatch.setitem(decoder._BASES, ("bert", tiny.FEATURES, 4, len(tiny.wordpiece_tokenizer())), str(base))
    assert found(cardless) == base


def test_the_base_that_a_loaded_model_names_comes_before_the_usual_one(base, tmp_path, monkeypatch):
    """A relative passes the probe too, so only the order of the search keeps it out."""
    plain = Plain.load(base, base)
    relative = Plain.load(base, base).masked_lm
    relative.cls.predictions.bias.data.normal_()
    tiny.save(relative, plain.tokenizer, tmp_path)
    monkeypatch.setitem(decoder._BASES, ("bert", tiny.FEATURES, 4, len(plain.tokenizer)), str(tmp_path))
    (explanation,) = Explainer(plain.module, ["decoded-simple"], "fp32").explain([TEXTS[1]])
    assert error(explanation.scores["decoded-simple"], plain.decoded_simple(TEXTS[1], layer=3)) < 1e-3


def test_a_wrong_base_in_the_card_is_passed_over_for_the_next(cardless, base, stranger):
    (cardless / "README.md").write_text(f"---\nbase_model:\n- {stranger}\n- ./absent\n- {base}\n---\n")
    assert found(cardless) == base


@pytest.mark.parametrize("card", [None, "No metadata.", "---\n: [\n---\n", "---\nbase_model: 3\n---\n"])
def test_with_no_base_to_be_found_it_is_asked_for(cardless, card):
    if card:
        (cardless / "README.md").write_text(card)
    with pytest.raises(InputError, match=r"none was found.*--decoder"):
        found(cardless)


def test_a_base_in_the_card_that_does_not_decode_is_refused_and_another_asked_for(cardless, stranger):
    (cardless / "README.md").write_text(f"---\nbase_model: {stranger}\n---\n")
    with pytest.raises(InputError, match=r"decodes only \d+% of a probe text.*--decoder"):
        found(cardless)


def test_a_named_decoder_is_used(cardless, base):
    (explanation,) = Explainer(cardless, ["decoded-gradcam"], "fp32", decoder=base).explain([TEXTS[1]])
    expected = Plain.load(cardless, base).decoded_gradcam(TEXTS[1], layer=3)
    assert error(explanation.scores["decoded-gradcam"], expected) < 1e-3


def test_a_wrong_named_decoder_is_refused_and_never_swapped_for_the_cards(tiny_model, tiny_models, stranger):
    causes = {
        stranger: "decodes only",
        tiny_model: "no trained masked-LM head",
        tiny_models("roberta").parent / "base": "but the classifier has",
        stranger / "absent": "does not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"--decoder cannot be used.*{cause}"):
            Explainer(tiny_model, ["decoded-gradcam"], decoder=name)


def test_a_short_max_length_does_not_cut_the_probe(tiny_model):
    model = load(tiny_model, max_length=3)
    lengths, forward = [], model.engine._forward
    model.engine._forward = lambda grid, tape: lengths.extend(grid.lengths) or forward(grid, tape)
    decoder.find_decoder(model.checkpoint, model.engine, None, allow_pickle=False)
    assert min(lengths) > 20


def test_explainers_that_do_not_decode_need_no_decoder(cardless):
    assert list(Explainer(cardless, ["gates", "gradcam"]).explain("fine")[0].scores) == ["gates", "gradcam"]
