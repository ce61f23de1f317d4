"""List the explainers, with any from plugins, and the metrics. A spec is NAME or NAME:KEY=VALUE,..."""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.tasks.runtime import WRITERS, notice, printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=list(WRITERS), default="table")


def run(arguments: Namespace) -> None:
    from saliency_ops.evaluation.metrics.registry import METRICS
    from saliency_ops.explainers.registry import all_explainers, plugin_errors

    known = [("explainer", each.name, each.cost, each.paper, each.options) for each in all_explainers().values()]
    known += [("metric", each.name, "", each.paper, each.options) for each in METRICS.values()]
    rows = [
        (kind, name, cost, paper, [f"{key}={option.describe()}" for key, option in options.items()])
        for kind, name, cost, paper, options in sorted(known, key=lambda each: each[:2])
    ]
    for error in plugin_errors():
        notice(str(error))
    if arguments.format != "table":
        WRITERS[arguments.format](["kind", "name", "cost", "paper", "options"], rows, sys.stdout)
        return
    for kind in ("explainer", "metric"):
        print(f"--{kind}")
        for _, name, cost, paper, options in (row for row in rows if row[0] == kind):
            print(printable(f"  {name:24} {'; '.join(filter(None, [cost, paper]))}"))
            print(*(printable(f"{'':29}{option}") + "\n" for option in options), sep="", end="")
    print("\nThe authors of LRP state that it is patented: transformer-attribution, *-lrp, attnlrp and libra use it.")
