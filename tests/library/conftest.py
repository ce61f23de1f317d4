from functools import cache

import pytest

from support import tiny
from support.models import ENGINES, load
from support.plain import Plain


@pytest.fixture(scope="session", params=tiny.FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def folder(tiny_models, family):
    """Three classes, since with two a margin is only half the difference of the logits, and a slip could hide."""
    return tiny_models(family, ("negative", "neutral", "positive"))


@pytest.fixture(scope="session")
def plain(folder):
    return Plain.load(folder, folder.parent / "base")


@pytest.fixture(scope="session")
def load_once():
    return cache(load)


@pytest.fixture(params=ENGINES)
def engine_name(request):
    return request.param


@pytest.fixture
def model(load_once, folder, engine_name):
    """Each family on each engine, in fp32 on the CPU. It is shared, so change it only through monkeypatch."""
    return load_once(folder, engine_name, decodes=True)


@pytest.fixture(scope="session")
def pretrained(folder):
    return folder.parent / "base"
