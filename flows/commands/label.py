"""Join labels that arrived after an audit, or that correct its own, to the runs that hold their ids. Accuracy, curves,
findings and reports follow, and no model is loaded.
"""

import sys
from argparse import ArgumentParser, Namespace

from saliency_ops.basics.errors import InputError
from saliency_ops.flows.options import add_options, read_settings
from saliency_ops.tasks.runtime import Notices, notice, waiting, write_table
from saliency_ops.tasks.settings import LabelSettings
from saliency_ops.tasks.store import Store, open_run

# Of the options that read a corpus, these say nothing about a file of labels.
_UNUSED = (
    *("text", "text_pair", "image", "mask", "served", "keep", "rationale", "no_label", "limit", "sample", "seed"),
    *("date", "window", "timezone", "timestamp", "line_label", "max_document_size"),
)
_HEADS = ["run_id", "audit", "window", "new", "corrected", "unchanged", "labelled", "accuracy"]
_FIGURES = "select run_id, count(label), round(avg(is_correct::int), 3) from _documents() group by run_id"


def configure(parser: ArgumentParser) -> None:
    add_options(parser, LabelSettings, without=_UNUSED)


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, LabelSettings)
    store = Store.existing(settings.store)

    from saliency_ops.tasks.alerts.drift import follow_labels
    from saliency_ops.tasks.labelling.joining import chosen_runs
    from saliency_ops.tasks.report import publish_report
    from saliency_ops.tasks.upkeep.relabelling import label_store

    labelled = [each for each in label_store(settings, Notices()) if any(each.counts)]
    if not labelled:
        raise InputError("No document was labelled.")
    with open_run(store, *(each.run.run_id for each in labelled)) as views:
        figures = {run_id: rest for run_id, *rest in views.execute(_FIGURES).fetchall()}
    rows = [
        [each.run.run_id, each.run.audit, each.run.settings["date"], *each.counts, *figures[each.run.run_id]]
        for each in labelled
    ]
    if settings.dry_run:
        write_table(_HEADS[:-2], [row[:-2] for row in rows], sys.stdout)
        notice("Nothing was changed.")
        return
    write_table(_HEADS, rows, sys.stdout)
    with waiting("Looking for drift"):
        later = [each.run.run_id for each in chosen_runs(store, (), None) if follow_labels(store, each, figures)]
    for run_id in [] if settings.no_report else dict.fromkeys([*figures, *later]):
        with waiting("Writing the report"):
            location = publish_report(store, run_id)
        notice(f"Report: {location}")
