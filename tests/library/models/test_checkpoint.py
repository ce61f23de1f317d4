"""A classifier loads with its trained weights and labels, or is refused with the cause."""

import json
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BertForMultipleChoice

from saliency_ops import InputError
from saliency_ops.engine.variants import Variant
from saliency_ops.models import hub
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.locating import locate
from support import adapters, tiny
from support.models import TEXTS, load, one_family
from support.plain import Plain, error


def logits(model):
    return np.stack(model.engine.outputs([Variant(example) for example in model.problem.encode(TEXTS)]))


def own_logits(module, tokenizer_folder):
    with torch.no_grad():
        inputs = AutoTokenizer.from_pretrained(tokenizer_folder)(list(TEXTS), padding=True, return_tensors="pt")
        return module(**inputs).logits.numpy()


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def refusal(name, **options):
    with pytest.raises(InputError) as caught:
        load_checkpoint(locate(str(name), **options))
    return str(caught.value)


@pytest.fixture
def copied(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def test_a_folder_gives_its_labels_and_its_own_logits(model, plain):
    assert model.problem.head.classes == ("negative", "neutral", "positive")
    assert error(logits(model), [plain.logits(text) for text in TEXTS]) < 1e-4


def test_loading_prints_nothing(tiny_model, capfd):
    load(tiny_model, decodes=True)
    assert capfd.readouterr() == ("", "")


def test_labels_keep_their_order_past_ten_classes(tmp_path):
    classes = tuple("lkjihgfedcba")
    assert load(tiny.build(tmp_path, classes=classes)).problem.head.classes == classes


def test_weights_saved_in_half_precision_are_run_in_the_precision_asked_for(tiny_model, tmp_path):
    plain = Plain.load(tiny_model)
    tiny.save(plain.module.bfloat16(), plain.tokenizer, tmp_path)
    assert error(logits(load(tmp_path)), own_logits(plain.module.float(), tiny_model)) < 1e-4


@pytest.mark.parametrize(
    ("family", "with_config", "classes"),
    [
        *((family, True, ("down", "flat", "up")) for family in tiny.FAMILIES),
        *((family, False, ("LABEL_0", "LABEL_1", "LABEL_2")) for family in ("bert", "roberta")),
    ],
)
def test_an_adapter_gives_its_trained_logits_on_every_load(pretrained, tmp_path, with_config, classes):
    adapted = adapters.lora(pretrained)
    adapters.save(adapted, tmp_path, with_config)
    first, second = load(tmp_path), load(tmp_path)
    assert (first.problem.head.classes, first.engine.name) == (classes, "tuned")
    assert error(logits(first), own_logits(adapted, pretrained)) < 1e-4
    assert np.array_equal(logits(first), logits(second))


@one_family
def test_an_adapter_that_did_not_save_its_head_is_refused(pretrained, tmp_path):
    adapters.save(adapters.lora(pretrained, task_type=None), tmp_path)
    assert "no trained classification head" in refusal(tmp_path)


def test_an_adapter_over_a_base_with_no_pooler_is_refused(tmp_path):
    """The pooler was random while the adapter trained, and was saved nowhere."""
    tokenizer = tiny.wordpiece_tokenizer()
    base = tiny.save(tiny.masked_lm("bert", tokenizer), tokenizer, tmp_path / "base")
    assert "bert.pooler.dense.weight would be random" in refusal(adapters.save(adapters.lora(base), tmp_path / "lora"))


def test_an_adapters_own_head_does_not_take_the_class_names_of_its_base(tiny_model, tmp_path):
    model = load(adapters.save(adapters.lora(tiny_model, tiny.CLASSES), tmp_path, with_config=False))
    assert model.problem.head.classes == tuple(f"LABEL_{index}" for index in range(len(tiny.CLASSES)))


def test_an_adapter_over_a_trained_classifier_keeps_that_head(tiny_model, tmp_path):
    adapted = adapters.lora(tiny_model, tiny.CLASSES, task_type=None)
    model = load(adapters.save(adapted, tmp_path, with_config=False))
    assert model.problem.head.classes == tiny.CLASSES
    assert error(logits(model), own_logits(adapted, tiny_model)) < 1e-4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task_type": "FEATURE_EXTRACTION"}, "trained for FEATURE_EXTRACTION"),
        ({"base_model_name_or_path": None}, "names no base model"),
        ({"base_model_name_or_path": "./moved/away"}, "The base of the adapter"),
        ({"r": 3}, "cannot be loaded"),
        ({"target_modules": ["query", "key", "value"]}, "lacks"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(tiny_model, tmp_path, changes, message):
    adapters.save(adapters.lora(tiny_model, tiny.CLASSES), tmp_path)
    edit(tmp_path / "adapter_config.json", **changes)
    assert message in refusal(tmp_path)


def test_a_base_with_no_trained_head_is_refused_with_the_weights_that_it_lacks(folder):
    message = refusal(folder.parent / "base")
    assert "no trained classification head" in message and "classifier." in message


def test_a_head_of_another_size_than_the_labels_is_refused(copied):
    edit(copied / "config.json", id2label={"0": "a", "1": "b", "2": "c"}, label2id={"a": 0, "b": 1, "c": 2})
    assert "no trained classification head" in refusal(copied)


def test_a_path_that_holds_no_model_is_refused(tiny_model, tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent")
    assert "does not exist" in refusal("./absent")
    assert "has no config.json" in refusal(tmp_path)
    assert "is a file" in refusal(tiny_model / "config.json")
    assert "neither a folder nor" in refusal("not a name!")


def test_a_name_that_the_hub_does_not_supply_is_refused(monkeypatch):
    def offline(*_, **__):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(hub, "snapshot_download", offline)
    assert "someone/model is not a folder, and the Hugging Face Hub did not supply it" in refusal("someone/model")


def test_offline_a_cached_model_needs_its_weights_but_not_its_card(tiny_model, tmp_path, monkeypatch):
    commit, repo = "a" * 40, tmp_path / "models--someone--model"
    snapshot = shutil.copytree(tiny_model, repo / "snapshots" / commit, ignore=shutil.ignore_patterns("README.md"))
    listed = {name: {"size": 1, "blob_id": commit} for name in ["README.md", "config.json", "model.safetensors"]}
    for name, text in {
        "refs/main": commit,
        f"trees/{commit}.json": json.dumps({"format_version": 1, "files": listed}),
    }.items():
        (repo / name).parent.mkdir()
        (repo / name).write_text(text)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    offline = partial(hub.snapshot_download, local_files_only=True)
    monkeypatch.setattr(hub, "snapshot_download", offline)
    assert locate("someone/model").folder == snapshot
    (snapshot / "model.safetensors").unlink()
    message = refusal("someone/model")
    assert "only partly cached" in message
    assert "model.safetensors" in message


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1"),
        ("config.json", "{"),
        ("config.json", "[]"),
        ("config.json", '{"model_type": "unheard-of"}'),
        ("config.json", '{"model_type": "bert", "hidden_size": "wide"}'),
        ("tokenizer.json", "{"),
        ("tokenizer.json", '{"added_tokens": []}'),
    ],
)
def test_a_damaged_file_gets_one_line_that_names_the_model(copied, name, content):
    (copied / name).write_text(content)
    message = refusal(copied)
    assert str(copied) in message and "\n" not in message


def test_a_model_without_tokenizer_files_is_refused(copied):
    (copied / "tokenizer.json").unlink()
    assert "no tokenizer files" in refusal(copied)


def test_a_tokenizer_with_more_tokens_than_the_model_is_refused(copied):
    tokenizer = AutoTokenizer.from_pretrained(copied)
    tokenizer.add_tokens(["zzyzx"])
    tokenizer.save_pretrained(copied)
    assert "the model embeds only" in refusal(copied)


def test_a_model_for_another_task_is_refused(tmp_path):
    tokenizer = tiny.wordpiece_tokenizer()
    tiny.save(BertForMultipleChoice(tiny.config_for("bert", tokenizer)), tokenizer, tmp_path)
    assert "is a BertForMultipleChoice" in refusal(tmp_path)


def test_the_fingerprint_follows_the_weights_and_labels_but_not_the_path_or_card(tiny_model, copied):
    original = locate(str(tiny_model)).fingerprint()
    (copied / "README.md").write_text("Other words.")
    assert locate(str(copied)).fingerprint() == original
    edit(copied / "config.json", id2label={"0": "bad", "1": "good"})
    relabelled = locate(str(copied)).fingerprint()
    module = AutoModelForSequenceClassification.from_pretrained(copied)
    tiny.randomise(module, seed=5).save_pretrained(copied.parent / "other")
    shutil.copy(copied.parent / "other" / "model.safetensors", copied)
    assert len({original, relabelled, locate(str(copied)).fingerprint()}) == 3


def test_an_adapters_fingerprint_covers_its_base(copied, tmp_path):
    folder = adapters.save(adapters.lora(copied, tiny.CLASSES), tmp_path / "adapter")
    before = locate(str(folder)).fingerprint()
    edit(copied / "config.json", layer_norm_eps=0.1)
    assert locate(str(folder)).fingerprint() != before
