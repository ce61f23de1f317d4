"""Retire superseded runs and old token scores, and delete what has been out of the views for the grace period."""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime, timedelta

from rich.filesize import decimal

from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import PruneSettings
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.upkeep import retirement
from saliency_ops.tasks.upkeep.erasure import finish_erasures
from saliency_ops.tasks.upkeep.garbage import Garbage
from saliency_ops.tasks.upkeep.inventory import Inventory, whole_ids
from saliency_ops.tasks.upkeep.turns import PRUNE, turn


def configure(parser: ArgumentParser) -> None:
    add_options(parser, PruneSettings)
    add_config(parser)


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, PruneSettings)
    durations, store = settings.durations(), Store.existing(settings.store)
    if settings.dry_run:
        _prune(store.dry_run(), settings, *durations)
        return
    finish_erasures(store)
    with turn(store, PRUNE):
        _prune(store, settings, *durations)


def _prune(store: Store, settings: PruneSettings, grace: timedelta, keep: timedelta | None) -> None:
    named = whole_ids(store, settings.run)
    inventory = Inventory(store, named)

    def report(done: str, would: str, what: str) -> None:
        print(f"Would {would} {what}." if settings.dry_run else f"{done} {what}.")

    for run_id in (retired := retirement.to_retire(inventory, named)):
        retirement.retire(store, run_id)
        report("Retired", "retire", f"run {run_id}")
    for run_id in [] if keep is None else retirement.to_expire(inventory, datetime.now(UTC) - keep):
        if run_id not in retired:
            retirement.expire(store, run_id)
            report("Retired", "retire", f"the token scores of run {run_id}")
    garbage = Garbage(store, grace, named)
    store.delete(garbage.paths)
    report("Deleted", "delete", f"{counted(len(garbage.paths), 'file')} ({decimal(garbage.size)})")
    if garbage.has_more:
        print(f"What is retired is deleted by a prune {settings.grace} later.")
