"""Prefect for the tests' own process: a real server for the tests that ask for one, and plain calls for the rest."""

import socket
from contextlib import contextmanager

import pytest

from saliency_ops.flows import embedded
from saliency_ops.tasks.runtime.janitor import scratch_folder
from saliency_ops.tasks.runtime.processes import environment, uncollected


class Orchestration:
    """Prefect reads its server's address once, as it is imported. So the port is taken first, and served if needed."""

    def __init__(self, scratch, listener):
        self._scratch, self._listener = scratch, listener
        self._variables = embedded._variables(scratch.folder, listener, embedded._new_password())

    @classmethod
    @contextmanager
    def reserved(cls):
        embedded._prepare()
        with scratch_folder("prefect-") as scratch, socket.create_server(("127.0.0.1", 0)) as listener:
            reserved = cls(scratch, listener)
            with environment(reserved._variables), uncollected():
                import prefect.main  # noqa: F401 (now, or whichever test comes first would decide its settings)
            yield reserved

    @contextmanager
    def served(self):
        with environment(self._variables), embedded._serving(self._listener, self._scratch, "ephemeral") as connect:
            connect()
            yield self._variables["PREFECT_API_URL"]

    @contextmanager
    def plain_calls(self):
        """Flows and tasks call their functions, and artifacts and events go nowhere."""
        with environment(self._variables), pytest.MonkeyPatch.context() as patch:
            from prefect import Flow, Task
            from prefect.utilities.annotations import opaque

            def call(decorated, *arguments):
                return decorated.fn(*(each.unwrap() if isinstance(each, opaque) else each for each in arguments))

            async def emit(*_):
                pass

            patch.setattr(Flow, "__call__", call)
            patch.setattr(Task, "__call__", call)
            patch.setattr(embedded, "_check_reachable", lambda: None)
            patch.setattr("saliency_ops.flows.notifications._emit", emit)
            for name in "create_markdown_artifact", "create_progress_artifact", "create_table_artifact":
                patch.setattr(f"saliency_ops.flows.artifacts.{name}", lambda *_, **__: None)
            yield
