"""List a store's runs, finished or not, with their state, coverage and throughput."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import astuple, fields

from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.audit.timing import StageRow
from saliency_ops.tasks.runtime import WRITERS
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.upkeep.inventory import Inventory, Standing


def configure(parser: ArgumentParser) -> None:
    add_options(parser, Stored)
    parser.add_argument("--stages", action="store_true", help="list each run's stages, with their times")
    parser.add_argument("--format", choices=list(WRITERS), default="table", help="json is one array of objects")
    add_config(parser)


def run(arguments: Namespace) -> None:
    inventory = Inventory(Store.existing(read_settings(arguments, Stored).store))
    plans = inventory.plans.values()
    if arguments.stages:
        names = ["run_id", "window", *(field.name for field in fields(StageRow))]
        rows = [(plan.run_id, plan.window, *astuple(row)) for plan in plans for row in inventory.stages(plan)]
    else:
        names, rows = [field.name for field in fields(Standing)], [astuple(inventory.standing(plan)) for plan in plans]
    if arguments.format == "table":
        rows = [tuple("" if value is None else value for value in row) for row in rows]
    WRITERS[arguments.format](names, rows, sys.stdout)
