"""Fixtures for every test. They import what they need when used, so the GPU tests run without Ray or Prefect."""

import gc
import os
from functools import cache
from pathlib import Path

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imports leave a million objects that stay. Searching them for garbage again and again would take minutes."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """(family, classes) -> the folder of a tiny classifier. Its card names its base, the folder `base` beside it."""
    from support import tiny

    @cache
    def folder(family, classes=tiny.CLASSES):
        return tiny.build(tmp_path_factory.mktemp(f"tiny-{family}"), family, classes)

    return folder


@pytest.fixture(scope="session")
def tiny_model(tiny_models):
    """A BERT of 4 blocks with the classes negative and positive. Every explainer runs on it with no download."""
    return tiny_models("bert")


@pytest.fixture(scope="session")
def keyword_model(tmp_path_factory):
    """A tiny BERT that has learned the rule in support/keywords.py."""
    from support import keywords

    return keywords.build(tmp_path_factory.mktemp("keywords"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public corpora and adapters, which is no part of the repository."""
    folder = Path(os.environ.get("SALIENCY_SHARED") or Path(__file__).resolve().parents[2] / "shared")
    if not folder.is_dir():
        pytest.skip(f"{folder} does not exist: set SALIENCY_SHARED to the folder of shared data and models")
    return folder.resolve()
