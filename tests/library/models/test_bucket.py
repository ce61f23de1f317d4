"""Models on moto's S3 server."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from saliency_ops import Explainer
from saliency_ops.models.locating import locate
from support import kinds
from support.clouds import Moto
from support.plain import Plain, error


@pytest.fixture
def files(monkeypatch, tmp_path):
    monkeypatch.setenv("SALIENCY_CACHE", str(tmp_path / "cache"))
    with Moto.running() as server:
        yield server.files


def test_a_pickled_checkpoint_loads_with_the_tokenizer_above_it(files, tiny_model, tmp_path):
    output = shutil.copytree(tiny_model, tmp_path / "output")
    (checkpoint := output / "checkpoint-500").mkdir()
    shutil.copy(output / "config.json", checkpoint)
    for folder in output, checkpoint:
        torch.save(load_file(output / "model.safetensors"), folder / "pytorch_model.bin")
    files.mkdir("s3://trained")
    files.put(f"{output}/", "s3://trained/output", recursive=True)

    (found,) = Explainer("s3://trained/output/checkpoint-500/", ["gradcam"]).explain("a good film")
    assert error(found.logits, Plain.load(tiny_model).logits("a good film")) < 1e-4
    source = locate("s3://trained/output/checkpoint-500")
    shutil.rmtree(tmp_path / "cache")
    assert source.here().fingerprint() == locate(str(checkpoint)).fingerprint()
    assert not locate("s3://trained/output").files(["*.bin"]), "safetensors are enough"


def test_an_embedding_model_comes_with_the_folders_of_its_modules(files, tmp_path):
    folder = kinds.embedder(tmp_path / "embedder")
    files.mkdir("s3://embedders")
    files.put(f"{folder}/", "s3://embedders/one", recursive=True)
    assert (source := locate("s3://embedders/one")).embeds and source.fingerprint() == locate(str(folder)).fingerprint()
