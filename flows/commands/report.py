"""Write a run's findings as one HTML file that needs no network, and print its path."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from saliency_ops.basics.buckets import is_url
from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.runtime import printable, waiting
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.store import REPAIR, Store
from saliency_ops.tasks.store.chosen_run import chosen_run
from saliency_ops.tasks.store.publish import publish


def configure(parser: ArgumentParser) -> None:
    add_options(parser, Stored)
    add_config(parser)
    parser.add_argument("--run", metavar="RUN", help="a run's id, or the start of it (default: the newest run)")
    parser.add_argument("--out", metavar="FILE.html", help="default: saliency-report-RUN.html")
    parser.add_argument(
        "--min-doc-count",
        metavar="N",
        type=int,
        help="list no word in fewer documents (default: as in the audit)",
    )


def run(arguments: Namespace) -> None:
    import duckdb

    from saliency_ops.tasks.report import ReportInputs, render_report

    store, out = read_settings(arguments, Stored).store, arguments.out
    if arguments.min_doc_count is not None and arguments.min_doc_count < 1:
        raise InputError("--min-doc-count must be at least 1, which lists every word.")
    if out is not None and (is_url(out) or Path(out).suffix.lower() not in (".html", ".htm")):
        raise InputError(f"--out must name a local .html file, not {out!r}.")
    run_id = chosen_run(store, arguments.run)
    with waiting("Writing the report"):
        try:
            page = render_report(ReportInputs.of(Store.at(store), run_id, arguments.min_doc_count))
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise InputError(f"{first_line(error)}\n{REPAIR}") from error
    path = Path(out or f"saliency-report-{run_id}.html").expanduser()
    try:
        publish(path, lambda temporary: temporary.write_bytes(page.encode()), True, Store.at(store).backend.file_mode())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    print(printable(str(path)))
