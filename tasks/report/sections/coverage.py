"""What was skipped, failed or cut."""

from collections.abc import Iterator

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import clipped
from saliency_ops.tasks.report.parts import Finding, Section, figure, share, table
from saliency_ops.tasks.terminal import counted

_MOST_REASONS = 10
_NOTABLE_SHARE = 0.05


def coverage(context: Context) -> Section:
    run = context.run
    counts = {
        "in the input": run["doc_count"],
        "explained": run["ok_count"],
        "skipped": run["skipped_count"],
        "failed": run["failed_count"],
    }
    extras = {
        f"cut at {run['max_length']} tokens": run["cut_count"],
        "read in windows": run["windowed_count"],
        "with no predicted class": run["empty_count"] * (run["head"] == "multi-label"),
    }
    body = table(["rows", "count"], [*counts.items(), *((what, count) for what, count in extras.items() if count)])
    figures = [figure("What was read", "Every input row is in the view documents.", body, context.coverage)]
    if run["ok_count"] < run["doc_count"]:
        problems = context.query("report/problems", reason_count=_MOST_REASONS)
        rows = [
            (row["status"], row["row_count"], clipped(row["reason"], 200), row["first_row"]) for row in problems.rows
        ]
        body = table(["status", "rows", "reason", "first row_index"], rows)
        figures.append(figure("Why rows were not explained", "documents.reason has the details.", body, problems))
    return Section("Coverage", figures, list(_findings(context)))


def _findings(context: Context) -> Iterator[Finding]:
    run = context.run
    total, missed = run["doc_count"], run["doc_count"] - run["ok_count"]
    if missed:
        sentence = (
            f"Of {counted(total, 'row')}, {run['ok_count']:,} could be explained: {run['skipped_count']:,} skipped,"
            f" {run['failed_count']:,} failed."
        )
        yield Finding(sentence, is_warning=missed >= _NOTABLE_SHARE * total)
    if run["cut_count"]:
        cut = f"The limit of {run['max_length']} tokens cut {counted(run['cut_count'], 'row')}"
        unread = run["unread_share"]
        yield Finding(f"{cut}, so {share(unread)} of all tokens went unread.", is_warning=unread >= _NOTABLE_SHARE)
    if run["empty_count"] and run["head"] == "multi-label":
        yield Finding(f"No class is predicted for {counted(run['empty_count'], 'row')}.")
    if not context.has_tokens:
        yield Finding("This run's token rows were pruned, so the report has its totals and no texts.")
    if not missed and not run["cut_count"]:
        yield Finding(f"Every row was {'read' if run['empty_count'] else 'explained'} in full.")
