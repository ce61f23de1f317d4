"""The product's commands in this process: without Ray or Prefect, and with a tiny model that is loaded once."""

import string
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from benchmarks.crashes.recycling import recycled_connections
from saliency_ops.flows.options import read_settings
from saliency_ops.tasks.runtime import turn_off_telemetry
from saliency_ops.tasks.settings import AuditSettings

MODEL, STORE = "model", "store"  # in the working directory
GRACE_SECONDS = 7 * 24 * 3600  # prune's default


def save_model() -> None:
    """A random one, whose tokens are letters."""
    import torch
    from transformers import DistilBertConfig, DistilBertForSequenceClassification, DistilBertTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    torch.manual_seed(0)
    letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
    vocabulary = {token: index for index, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])}
    sizes = {"vocab_size": len(vocabulary), "dim": 16, "hidden_dim": 16, "n_layers": 1, "n_heads": 2}
    config = DistilBertConfig(**sizes, initializer_range=0.5, id2label=dict(enumerate(["red", "green", "blue"])))
    DistilBertForSequenceClassification(config).save_pretrained(MODEL)
    DistilBertTokenizer(vocab=vocabulary).save_pretrained(MODEL)


def saliency(name: str, *arguments: str) -> None:
    if name != "audit":
        import_module(f"saliency_ops.flows.commands.{name}").run(_parsed(name, arguments))
        return
    from saliency_ops.flows.audit import audit_window
    from saliency_ops.flows.launch import launched

    with launched(settings := read_settings(_parsed(name, arguments), AuditSettings).settled()) as launch:
        launch.open_store(settings)
        audit_window(settings, launch)


@cache
def _parsed(name: str, arguments: tuple[str, ...]) -> Namespace:
    import_module(f"saliency_ops.flows.commands.{name}").configure(parser := ArgumentParser())
    return parser.parse_intermixed_args([*arguments, f"--store={STORE}"])


class Calendar:
    """To `prune`, the grace period passes between two rounds of commands, and never within one."""

    round_began = 0.0

    @classmethod
    def turn(cls) -> None:
        cls.round_began = time.time()


def _remembered(function: Callable[..., Any], key: Callable[..., object]) -> Callable[..., Any]:
    results: dict[object, Any] = {}

    def call(*arguments: Any) -> Any:
        if (name := key(*arguments)) not in results:
            results[name] = function(*arguments)
        return results[name]

    return call


@contextmanager
def in_this_process() -> Iterator[None]:
    turn_off_telemetry()  # before Prefect is imported
    from saliency_ops.flows import artifacts, steps
    from saliency_ops.tasks.audit import resolve, worker

    load = worker.Worker
    changes = [
        recycled_connections(),
        patch.multiple(steps, task=lambda function, **_: function, opaque=lambda argument: argument),
        patch.multiple(artifacts, **{name: lambda *_, **__: None for name in vars(artifacts) if "_artifact" in name}),
        patch.object(resolve, "resolve", _remembered(resolve.resolve, lambda settings, _: repr(settings))),
        patch.object(
            worker,
            "Worker",
            _remembered(lambda setup: load(replace(setup, store=None)), lambda setup: repr(setup.resolved)),
        ),
        patch(
            "saliency_ops.tasks.upkeep.garbage.time", SimpleNamespace(time=lambda: Calendar.round_began + GRACE_SECONDS)
        ),
    ]
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(change)
        yield
