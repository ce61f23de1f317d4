"""Tiny models that the library's tests share. Each is built and loaded once, so change one only through monkeypatch."""

from functools import cache

import pytest

from saliency_ops.engine import layers
from support import architectures, tiny
from support.models import ENGINES, load
from support.plain import Plain


@pytest.fixture(autouse=True)
def plain_kernels(request, monkeypatch):
    """oneDNN builds a kernel for each new shape, which takes longer than running a tiny model.

    The slow tests keep the machine's own choice, and engine/test_precision.py checks both kinds of kernel.
    """
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(layers, "prefers_onednn", lambda *_: False)


@pytest.fixture(params=tiny.FAMILIES)
def family(request):
    """Every family in turn, unless the test is marked `one_family`."""
    return request.param


@pytest.fixture(params=ENGINES)
def engine_name(request):
    return request.param


@pytest.fixture
def folder(tiny_models, family):
    """Three classes, since with two a margin is only half the difference of the logits, and a slip could hide."""
    return tiny_models(family, ("negative", "neutral", "positive"))


@pytest.fixture
def pretrained(folder):
    return folder.parent / "base"


@pytest.fixture(scope="session")
def load_once():
    return cache(load)


@pytest.fixture(scope="session")
def plain_once():
    return cache(lambda folder: Plain.load(folder, folder.parent / "base"))


@pytest.fixture
def plain(plain_once, folder):
    return plain_once(folder)


@pytest.fixture
def model(load_once, folder, engine_name):
    """Each family on each engine, in fp32 on the CPU."""
    return load_once(folder, engine_name, decodes=True)


@pytest.fixture(scope="session")
def architecture(tmp_path_factory):
    """A name of `architectures.NAMES` -> the folder of its tiny model."""
    return cache(lambda name: architectures.build(tmp_path_factory.mktemp("architecture"), name)[0])
