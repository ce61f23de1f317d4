"""Write a file with which to mend what a run found. `label-issues` is a sheet of doubtful labels to review.
`counterexamples` shows where each artefact came from in the training corpus, and writes rows to append to it before
retraining. Loads no model.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.flows.options import add_options, read_settings
from saliency_ops.tasks.runtime import Notices, counted, printable, waiting
from saliency_ops.tasks.settings import Reading, Stored
from saliency_ops.tasks.store import REPAIR, Store, Views, newest_manifest, open_run
from saliency_ops.tasks.store.chosen_run import chosen_run


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("what", choices=["counterexamples", "label-issues"], help="the file to write")
    parser.add_argument("corpus", nargs="*", metavar="TRAINING_CORPUS", help="for counterexamples: the model's own")
    parser.add_argument(
        "--out",
        metavar="FILE",
        required=True,
        help="a new .csv, .xlsx, .jsonl, .json or .parquet file; for counterexamples also .tsv",
    )
    parser.add_argument("--run", metavar="RUN", help="a run's id, or the start of it (default: the newest run)")
    add_options(parser, Stored)
    parser.add_argument("--config", metavar="FILE.toml", help="an audit's options, of which only the store is used")
    add_options(parser, Reading, without=["corpus", "image", "mask", "keep", "no_label"])


def run(arguments: Namespace) -> None:
    import duckdb

    from saliency_ops.tasks.export.files import WRITERS, new_path
    from saliency_ops.tasks.export.label_sheet import SHEET_WRITERS

    # The config file describes the audited corpus, and not the training corpus.
    reading = read_settings(Namespace(**vars(arguments) | {"config": None}), Reading)
    is_sheet = arguments.what == "label-issues"
    if is_sheet and reading != Reading():
        raise InputError("`export label-issues` reads only the store, so it takes no corpus and no reading options.")
    if not is_sheet and not reading.corpus:
        raise InputError("Name the corpus that the model was trained on: `export counterexamples TRAINING_CORPUS`.")
    path = new_path(arguments.out, SHEET_WRITERS if is_sheet else WRITERS)
    typed = read_settings(arguments, Stored).store
    run_id, store = chosen_run(typed, arguments.run), Store.at(typed)
    try:
        with open_run(store, run_id) as views:
            if is_sheet:
                _label_issues(views, store, path)
            else:
                _counterexamples(views, store, run_id, reading, path)
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise InputError(f"{first_line(error)}\n{REPAIR}") from error


def _label_issues(views: Views, store: Store, path: Path) -> None:
    from saliency_ops.tasks.export.label_sheet import write_label_sheet

    with waiting("Writing the sheet"):
        count = write_label_sheet(views, path, store.backend.file_mode())
    print(printable(f"Wrote {counted(count, 'doubtful label')} to {path}."))
    print(
        "The most doubtful come first. The model's own mistakes are among them." if count else "The model doubts none."
    )


def _counterexamples(views: Views, store: Store, run_id: str, reading: Reading, path: Path) -> None:
    from saliency_ops.tasks.corpus.reading import open_corpus
    from saliency_ops.tasks.export.artefacts import has_pairs, read_artefacts
    from saliency_ops.tasks.export.census import take_census
    from saliency_ops.tasks.export.counterexamples import Remedy, check_inputs, write_counterexamples
    from saliency_ops.tasks.export.origins import write_origins

    if not (artefacts := read_artefacts(views)):
        print(f"The run {run_id} has no artefact, so there is nothing to balance. No file was written.")
        return
    manifest, notices = newest_manifest(store, run_id), Notices()
    assert manifest is not None
    corpus = open_corpus(reading, str(store), manifest.run.classes)
    notices.give(corpus.notices)
    check_inputs(corpus, has_pairs(views))
    with waiting("Reading the training corpus"):
        remedy = Remedy.of(artefacts, take_census(corpus, reading, manifest.run, artefacts))
    notices.give(remedy.census.notices)
    with waiting("Writing the counterexamples"):
        count = write_counterexamples(corpus, remedy, path, store.backend.file_mode())
    write_origins(remedy, manifest.run.head == "multi-label", sys.stdout)
    print(printable(f"Wrote {counted(count, 'row')} to {path}. Append them to the training corpus, and train again."))
