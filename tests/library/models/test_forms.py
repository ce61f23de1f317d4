"""The forms in which people really save a classifier load with no flag, and give the logits that they trained."""

import json
import shutil
from pathlib import Path

import pytest
import sentencepiece
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from saliency_ops import Explainer, InputError
from saliency_ops.models.locating import locate
from support import adapters, tiny
from support.model_hub import model_hub
from support.plain import Plain, error

TEXT, MARKED = "a good film, but a dull plot", "the [E1] film [/E1] was dull"

pytestmark = pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`", "ignore:Using the general engine")


def logits(model, text=TEXT, **options):
    return Explainer(model, ["gradcam"], **options).explain(text)[0].logits


@torch.no_grad()
def own_logits(module, tokenizer, text=TEXT):
    return module(**tokenizer(text, return_tensors="pt")).logits[0].numpy()


class Touches:
    """Makes a file as it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def pickled(folder, shard_count=1, **more):
    """Save a folder's weights as torch.save does, in place of safetensors."""
    (safe,) = folder.glob("*.safetensors")
    weights, stem = load_file(safe), "pytorch_model" if safe.stem == "model" else safe.stem
    if shard_count == 1:
        torch.save(weights | more, folder / f"{stem}.bin")
    else:
        files = {
            name: f"{stem}-{index % shard_count + 1:05}-of-{shard_count:05}.bin" for index, name in enumerate(weights)
        }
        for file in set(files.values()):
            torch.save({name: weights[name] for name in weights if files[name] == file} | more, folder / file)
        (folder / f"{stem}.bin.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    safe.unlink()
    return folder


def without_tokenizer(model, folder):
    return shutil.copytree(model, folder, ignore=shutil.ignore_patterns("tokenizer*"))


def marking(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"additional_special_tokens": ["[E1]", "[/E1]"]})
    return tokenizer


@pytest.fixture
def copied(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


@pytest.fixture(scope="module")
def expected(tiny_model):
    return Plain.load(tiny_model).logits(TEXT)


@pytest.mark.parametrize("shard_count", [1, 2])
def test_pickled_weights_load(copied, expected, shard_count):
    assert error(logits(pickled(copied, shard_count)), expected) < 1e-4


def test_the_hub_supplies_pickles_only_where_it_has_no_safetensors(copied, tiny_model, expected, tmp_path, monkeypatch):
    with model_hub() as hub:
        hub.use(monkeypatch, tmp_path / "cache")
        hub.push("someone/old", pickled(copied, 2))
        shutil.copy(tiny_model / "model.safetensors", copied)
        hub.push("someone/both", copied)
        assert error([logits("someone/old"), logits("someone/both")], [expected] * 2) < 1e-4
        assert {repo for repo, _, file in hub.downloads if file.endswith(".bin")} == {"someone/old"}


def test_a_pickled_adapter_and_a_pickled_decoder_load(tiny_model, tmp_path):
    adapted, base = (
        adapters.lora(tiny_model, tiny.CLASSES),
        pickled(shutil.copytree(tiny_model.parent / "base", tmp_path / "base")),
    )
    (found,) = Explainer(pickled(adapters.save(adapted, tmp_path / "lora")), ["decoded-gradcam"], decoder=base).explain(
        TEXT
    )
    assert error(found.logits, own_logits(adapted, AutoTokenizer.from_pretrained(tiny_model))) < 1e-4


@pytest.mark.parametrize("form", ["whole", "sharded", "adapter", "decoder"])
def test_a_pickle_runs_code_only_when_allowed(tiny_model, copied, tmp_path, form):
    ran, options = tmp_path / "ran", {"model": copied}
    if form == "adapter":
        options["model"] = adapters.save(adapters.lora(tiny_model, tiny.CLASSES), tmp_path / "lora")
    if form == "decoder":
        options["decoder"] = shutil.copytree(tiny_model.parent / "base", tmp_path / "base")
    (before,) = Explainer(explainers=["decoded-gradcam"], **options).explain(TEXT)
    pickled(options.get("decoder", options["model"]), 2 if form == "sharded" else 1, extra=Touches(ran))
    with pytest.raises(InputError, match="pass --allow-pickle"):
        Explainer(explainers=["decoded-gradcam"], **options)
    assert not ran.exists()
    (after,) = Explainer(explainers=["decoded-gradcam"], allow_pickle=True, **options).explain(TEXT)
    assert ran.exists() and error(after.logits, before.logits) < 1e-5


@pytest.mark.parametrize(("family", "file"), [("xlm-roberta", "sentencepiece.bpe.model"), ("deberta-v2", "spm.model")])
def test_a_tokenizer_that_is_only_a_sentencepiece_model_gives_sentencepieces_ids(tmp_path, family, file):
    is_fairseq = family == "xlm-roberta"  # whose ids are one past SentencePiece's, to make room for <pad>
    roles = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "user_defined_symbols": ["[MASK]"]}
    roles |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    with (tmp_path / file).open("wb") as writer:
        options = {"vocab_size": 300, "minloglevel": 2, "num_threads": 1, **({} if is_fairseq else roles)}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(tiny.reviews()), model_writer=writer, **options)
    config = tiny.config_for(family, tiny.sentencepiece_tokenizer(), pad_token_id=1 if is_fairseq else 0)
    module = tiny.randomise(AutoModelForSequenceClassification.from_config(config))
    pickled(tiny.save(module, None, tmp_path))
    text = "The ﬁlm  was unbelievably dull"
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / file)).encode(text)
    ids = [0, *(each + 1 for each in pieces), 2] if is_fairseq else [1, *pieces, 2]
    (found,) = Explainer(tmp_path, ["gradcam"]).explain(text)
    assert error(found.logits, module(torch.tensor([ids])).logits[0].detach().numpy()) < 1e-4
    assert [word for word, _ in found.word_scores("gradcam")] == text.split()


@pytest.mark.parametrize("with_config", [True, False])
@pytest.mark.parametrize(
    "way", ["resized", "padded", "modules_to_save", "lora", "trainable tokens", "only trainable tokens"]
)
def test_an_adapter_with_added_tokens_gives_its_trained_logits(tiny_model, tmp_path, way, with_config):
    tokenizer = marking(tiny_model)
    added = tokenizer.convert_tokens_to_ids(["[E1]", "[/E1]"])
    settings = {
        "padded": {"token_count": len(tokenizer) + 30},
        "modules_to_save": {"modules_to_save": ["word_embeddings"]},
        "lora": {"target_modules": ["query", "word_embeddings"]},
        "trainable tokens": {"trainable_token_indices": added},
        "only trainable tokens": {"trainable_token_indices": {"word_embeddings": added}},
    }.get(way, {})
    adapted = adapters.lora(tiny_model, tiny.CLASSES, **{"token_count": len(tokenizer)} | settings)
    adapters.save(adapted, tmp_path, with_config, save_embedding_layers=False if way.startswith("only") else "auto")
    with pytest.raises(InputError, match=r"embeds more tokens than its base.*--tokenizer"):
        logits(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert error(logits(tmp_path, MARKED), own_logits(adapted, tokenizer, MARKED)) < 1e-4


def test_an_adapter_may_add_the_pad_token_that_its_base_lacks(tmp_path):
    tokenizer = tiny.bpe_tokenizer()
    config = tiny.config_for("llama", tokenizer, pad_token_id=None)
    base = tiny.save(
        tiny.randomise(AutoModelForSequenceClassification.from_config(config)), tokenizer, tmp_path / "base"
    )
    tokenizer.add_special_tokens({"pad_token": "[PAD]"})
    adapted = adapters.lora(base, tiny.CLASSES, len(tokenizer), target_modules=["q_proj"])
    adapted.config.pad_token_id = tokenizer.pad_token_id
    tokenizer.save_pretrained(folder := adapters.save(adapted, tmp_path / "lora"))
    assert error(logits(folder), own_logits(adapted, tokenizer)) < 1e-4


def test_an_adapter_that_did_not_save_its_added_tokens_is_refused(tiny_model, tmp_path):
    tokenizer = marking(tiny_model)
    adapters.save(
        adapters.lora(tiny_model, tiny.CLASSES, token_count=len(tokenizer)), tmp_path, save_embedding_layers=False
    )
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="the model embeds only"):
        logits(tmp_path)


def test_a_trainers_checkpoint_takes_the_tokenizer_above_it(tiny_model, expected, tmp_path):
    checkpoint = without_tokenizer(tiny_model, tmp_path / "checkpoint-500")
    AutoTokenizer.from_pretrained(tiny_model).save_pretrained(tmp_path)
    assert error(logits(checkpoint), expected) < 1e-4
    before = locate(str(checkpoint)).fingerprint()
    shutil.copytree(tiny_model, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("tokenizer*"))
    assert locate(str(checkpoint)).fingerprint() == before, "the final model's files are not the checkpoint's"
    marking(tiny_model).save_pretrained(tmp_path)
    assert locate(str(checkpoint)).fingerprint() != before


def test_an_adapters_checkpoint_takes_the_tokenizer_above_it_if_that_is_not_its_bases(tiny_model, tmp_path):
    tokenizer = marking(tiny_model)
    adapted = adapters.lora(tiny_model, tiny.CLASSES, token_count=len(tokenizer))
    checkpoint = adapters.save(adapted, tmp_path / "checkpoint-500")
    alone = locate(str(checkpoint)).fingerprint()
    AutoTokenizer.from_pretrained(tiny_model).save_pretrained(tmp_path)
    assert locate(str(checkpoint)).fingerprint() == alone
    tokenizer.save_pretrained(tmp_path)
    assert error(logits(checkpoint, MARKED), own_logits(adapted, tokenizer, MARKED)) < 1e-4


def test_any_other_folder_needs_its_tokenizer_named(tiny_model, expected, tmp_path):
    bare, tokenizer = without_tokenizer(tiny_model, tmp_path / "best"), AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"no tokenizer files.*--tokenizer"):
        logits(bare)
    (only_words := tmp_path / "words").mkdir()
    (only_words / "vocab.txt").write_text("\n".join(tokenizer.convert_ids_to_tokens(range(len(tokenizer)))))
    for named in tmp_path, only_words, tokenizer:
        assert error(logits(bare, tokenizer=named), expected) < 1e-4


def test_a_named_tokenizer_overrules_the_models_own_and_counts_in_the_fingerprint(tiny_model, tmp_path):
    cased = AutoTokenizer.from_pretrained(tiny_model, do_lower_case=False)
    cased.save_pretrained(tmp_path)
    assert Explainer(tiny_model, ["gradcam"], tokenizer=tmp_path).explain("Good")[0].tokens[1] == "[UNK]"
    assert locate(str(tiny_model), tokenizer=str(tmp_path)).fingerprint() != locate(str(tiny_model)).fingerprint()


def test_a_base_that_is_a_trainers_checkpoint_lends_the_tokenizer_above_it(tiny_model, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    adapted = adapters.lora(without_tokenizer(tiny_model, tmp_path / "out" / "checkpoint-9"), tiny.CLASSES)
    tokenizer.save_pretrained(tmp_path / "out")
    assert error(logits(adapters.save(adapted, tmp_path / "lora")), own_logits(adapted, tokenizer)) < 1e-4


def test_the_fingerprint_is_the_one_that_released_stores_hold(tmp_path):
    """The expected hash is the first release's, of these same bytes."""
    files = {"config.json": "{}", "vocab.txt": "a", "pytorch_model.bin": "b", "chat_template.jinja": "c", "x.py": "d"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert locate(str(tmp_path)).fingerprint() == "85226b82285c893e7f5b7166e601b1c125e038d2887716ad400149a2158edcf9"
