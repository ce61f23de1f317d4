"""Hold a store's files against their checksums, and have those that are missing or damaged made again."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.audit.work import new_pool
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.pool.submission import is_remote
from saliency_ops.tasks.runtime import counted, write_table
from saliency_ops.tasks.settings import VerifySettings
from saliency_ops.tasks.store import Store, paths
from saliency_ops.tasks.upkeep.erasure import UNFINISHED
from saliency_ops.tasks.upkeep.inventory import whole_ids
from saliency_ops.tasks.upkeep.verification import inspect_store, mend_store


def configure(parser: ArgumentParser) -> None:
    add_options(parser, VerifySettings)
    add_config(parser)


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, VerifySettings)
    settings.check_placement()
    store = Store.existing(settings.store)
    run_ids = whole_ids(store, settings.run)
    if settings.dry_run:
        file_count, verdicts = inspect_store(store, run_ids)
    else:
        file_count, verdicts = mend_store(store, run_ids, partial(_new_pool, settings))
    if verdicts:
        write_table(["file", "problem", "outcome"], [verdict[:3] for verdict in verdicts], sys.stdout)
    if count := sum(not each.is_mended for each in verdicts):
        hint = "Without --dry-run they are made again." if settings.dry_run else "`saliency prune --run` retires a run."
        raise RunError(f"Missing or damaged: {count:,} of {counted(file_count, 'file')}. {hint}")
    if settings.dry_run and store.list(paths.ERASING):
        raise RunError(UNFINISHED)
    print(f"Checked {counted(file_count, 'file')}: " + (f"{len(verdicts):,} mended." if verdicts else "all are whole."))


def _new_pool(settings: VerifySettings) -> Pool:
    from saliency_ops.engine.hardware import gpu_count

    if is_remote(settings):
        raise InputError("A repair cannot go through the Jobs API. Run it on a node, with --address auto.")
    return new_pool(settings, gpu_count())
