"""A name on the Hub stands for one commit, on every machine and whatever is pushed later."""

import json
import shutil

import pytest
from pydantic import TypeAdapter

from saliency_ops import Explainer, InputError
from saliency_ops.models.locating import locate
from saliency_ops.models.source import Source
from support import adapters, tiny
from support.model_hub import model_hub
from support.plain import Plain, error

NAME, TEXT = "someone/model", "a good film"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with model_hub() as hub:
        hub.use(monkeypatch, tmp_path / "cache")
        yield hub


@pytest.fixture(scope="module")
def retrained(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("retrained"), seed=1)


def logits(model, **options):
    return Explainer(model, ["gradcam"], "fp32", **options).explain(TEXT)[0].logits


def move_to_another_machine(hub, monkeypatch, tmp_path):
    shutil.rmtree(tmp_path / "cache")
    hub.use(monkeypatch, tmp_path / "another-cache")


def test_a_branch_a_tag_and_a_commit_each_name_their_own_weights(hub, tiny_model, retrained):
    proposed = hub.push(NAME, tiny_model, branch="refs/pr/1")
    first, second = hub.push(NAME, tiny_model, "v1"), hub.push(NAME, retrained)
    expected = {"": second, "@main": second, "@v1": first, f"@{first}": first, "@refs/pr/1": proposed}
    assert {typed: locate(NAME + typed).revision for typed in expected} == expected
    assert error(logits(f"{NAME}@v1"), Plain.load(tiny_model).logits(TEXT)) < 1e-4
    assert error(logits(NAME), Plain.load(retrained).logits(TEXT)) < 1e-4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (f"{NAME}@v9", "has no branch, tag or commit 'v9'"),
        (f"{NAME}@{'0' * 40}", "has no branch, tag or commit"),
        (f"{NAME}@", "after the @"),
        ("./model@v1", "Only a name on the Hub takes @REVISION"),
    ],
)
def test_a_revision_that_cannot_be_had_is_refused(hub, tiny_model, name, message):
    hub.push(NAME, tiny_model)
    with pytest.raises(InputError, match=message):
        locate(name)


@pytest.mark.parametrize("name", ["model@v1", "snapshots/best"])
def test_a_folder_has_no_revision_whatever_its_name(tiny_model, tmp_path, monkeypatch, name):
    shutil.copytree(tiny_model, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    source = locate(name)
    assert (source.folder, source.revision, source.is_local) == (tmp_path / name, None, True)


def test_another_machine_gets_the_same_commits_after_a_push(hub, tiny_model, retrained, tmp_path, monkeypatch):
    adapter = adapters.save(adapters.lora(tiny_model, tiny.CLASSES), tmp_path / "adapter")
    adapters.rebase(adapter, NAME)
    repos = {"someone/adapter": adapter, NAME: tiny_model, "someone/tokenizer": tiny_model}
    commits = [hub.push(*each) for each in repos.items()]
    source = locate("someone/adapter", tokenizer="someone/tokenizer")
    fingerprint, record = source.fingerprint(), TypeAdapter(Source).dump_json(source)
    for repo in repos:
        hub.push(repo, retrained)
    move_to_another_machine(hub, monkeypatch, tmp_path)
    there = TypeAdapter(Source).validate_json(record).here()
    assert [there.revision, there.base.revision, there.tokenizer.revision] == commits
    assert there.fingerprint() == fingerprint
    assert not there.tokenizer.weight_files()


def test_a_machine_that_holds_part_of_a_commit_fetches_the_rest(hub, tiny_model):
    hub.push(NAME, tiny_model)
    source = locate(NAME)
    (source.folder / "model.safetensors").unlink()
    assert source.here().fingerprint() == locate(str(tiny_model)).fingerprint()


def test_a_record_of_the_first_release_leads_to_its_commit(hub, tiny_model, retrained, tmp_path):
    commit, _ = hub.push(NAME, tiny_model), hub.push(NAME, retrained)
    folder = tmp_path / "gone" / "models--someone--model" / "snapshots" / commit
    record = {"name": NAME, "folder": str(folder), "base": None, "runs_code": False, "allows_pickle": False}
    source = TypeAdapter(Source).validate_json(json.dumps(record))
    assert source.revision == commit
    assert source.here().fingerprint() == locate(str(tiny_model)).fingerprint()


def test_an_adapter_is_merged_into_the_revision_of_its_base_that_it_names(hub, tiny_model, retrained, tmp_path):
    adapted = adapters.lora(tiny_model, tiny.CLASSES)
    adapter = adapters.rebase(adapters.save(adapted, tmp_path / "adapter"), NAME, "v1")
    hub.push(NAME, tiny_model, "v1")
    hub.push(NAME, retrained)
    expected = adapted(**Plain.load(tiny_model).tokenizer(TEXT, return_tensors="pt")).logits[0].detach().numpy()
    assert error(logits(adapter), expected) < 1e-4
    assert error(logits(adapters.rebase(adapter, str(tiny_model), "v1")), expected) < 1e-4


def test_the_decoder_and_the_tokenizer_take_a_revision(hub, tiny_model, tiny_models):
    hub.push("someone/base", tiny_model.parent / "base", "v1")
    hub.push("someone/base", tiny_models("roberta").parent / "base")
    pinned = Explainer(tiny_model, ["decoded-gradcam"], decoder="someone/base@v1", tokenizer="someone/base@v1")
    (ours,), (usual,) = pinned.explain(TEXT), Explainer(tiny_model, ["decoded-gradcam"]).explain(TEXT)
    assert ours.word_scores("decoded-gradcam") == usual.word_scores("decoded-gradcam")


def test_offline_a_machine_needs_the_commits_weights_but_not_its_card(hub, tiny_model, monkeypatch):
    hub.push(NAME, tiny_model)
    source = locate(NAME)
    (card := source.folder / "README.md").resolve().unlink()
    card.unlink()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert source.here() == source
    assert not card.exists()
