"""Models on moto's S3 server."""

import shutil

import pytest
import torch
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem
from safetensors.torch import load_file

from saliency_ops import Explainer
from saliency_ops.basics import buckets
from saliency_ops.models.locating import locate
from support import kinds
from support.plain import Plain, error


@pytest.fixture
def files(monkeypatch, tmp_path):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": "tester",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "SALIENCY_CACHE": str(tmp_path / "cache"),
    }.items():
        monkeypatch.setenv(name, value)
    S3FileSystem.clear_instance_cache()
    yield buckets.filesystem()
    S3FileSystem.clear_instance_cache()
    server.stop()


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
