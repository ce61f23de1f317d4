"""List a store's runs, finished or not, with their state, coverage and throughput."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import astuple, fields

from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.runtime import WRITERS
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.upkeep.inventory import Inventory, Standing


def configure(parser: ArgumentParser) -> None:
    add_options(parser, Stored)
    parser.add_argument("--format", choices=list(WRITERS), default="table", help="json is one array of objects")
    add_config(parser)


def run(arguments: Namespace) -> None:
    inventory = Inventory(Store.existing(read_settings(arguments, Stored).store))
    rows = [astuple(inventory.standing(plan)) for plan in inventory.plans.values()]
    if arguments.format == "table":
        rows = [tuple("" if value is None else value for value in row) for row in rows]
    WRITERS[arguments.format]([field.name for field in fields(Standing)], rows, sys.stdout)
