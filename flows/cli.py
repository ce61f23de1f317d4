"""The `saliency` command. Only the chosen command is imported, so the quick ones never load torch, Ray or Prefect."""

import argparse
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version

from saliency_ops.basics.errors import Alert, InputError, RunError
from saliency_ops.tasks.runtime import notice, turn_off_telemetry
from saliency_ops.tasks.runtime.processes import interrupt_on_signals

_COMMANDS = {
    "audit": "explain a whole corpus, and store the results",
    "backfill": "audit a range of dates, doing only what is missing",
    "schedule": "audit each new window on a schedule",
    "query": "run SQL on a store",
    "compare": "say what changed between runs, windows or models",
    "check": "say whether a candidate model may replace the current one",
    "report": "write a run's findings as one HTML file",
    "explore": "follow findings to their documents, in a web browser",
    "export": "write labels to review, or training rows that mend a run's artefacts",
    "explain": "explain one text, highlighted",
    "explainers": "list the explainers and metrics, with their options",
    "inspect": "show how a corpus will be read",
    "idf": "count document frequencies, on Wikipedia or on a corpus",
    "runs": "list a store's runs, with their state, coverage and throughput",
    "label": "join labels that arrived later to the runs that hold their ids",
    "verify": "find a store's missing or damaged files, and have them made again",
    "prune": "retire superseded runs and old token rows, and delete them",
    "forget": "erase documents from a store, for good",
}
_RESUMING = ("audit", "backfill", "check", "label", "verify", "prune", "forget")
_FAILED, _BAD_INPUT, _ALERTED, _INTERRUPTED = 1, 2, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    turn_off_telemetry()
    interrupt_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII locale must not cost a finished audit its summary
    try:
        with _interrupted_queries():
            _run(argv)
        sys.stdout.flush()
    except KeyboardInterrupt:
        resumes = bool(argv) and argv[0] in _RESUMING
        notice(
            "Interrupted. Finished work is kept, and the same command goes on from it." if resumes else "Interrupted."
        )
        return _INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, RunError, Alert, OSError) as error:
        for line in f"saliency: {error}".split("\n"):
            notice(line)
        return _BAD_INPUT if isinstance(error, InputError) else _ALERTED if isinstance(error, Alert) else _FAILED
    return 0


@contextmanager
def _interrupted_queries() -> Iterator[None]:
    """DuckDB swallows a KeyboardInterrupt that comes during a query, and raises this in its place."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from error
        raise


def _run(argv: Sequence[str]) -> None:
    if not argv or argv[0] not in _COMMANDS:
        parser = argparse.ArgumentParser("saliency", description="Explain what a transformer classifier relies on.")
        parser.add_argument("--version", action="version", version=f"saliency-ops {version('saliency-ops')}")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for name, summary in _COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(argv)  # prints the help or the error, and exits
    command = import_module(f"saliency_ops.flows.commands.{argv[0]}")
    # No abbreviations: a flag that is added later must not break a script that relied on one.
    parser = argparse.ArgumentParser(f"saliency {argv[0]}", description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    command.run(parser.parse_intermixed_args(argv[1:]))
