"""The alerts that fired."""

from saliency_ops.tasks.compare import Criteria
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import clipped
from saliency_ops.tasks.report.parts import Finding, Section, figure, name, table
from saliency_ops.tasks.report.passages import MASK
from saliency_ops.tasks.report.queries import Row

_MOST_FINDINGS = 10  # of each alert


def alerts(context: Context) -> Section | None:
    if not context.source.has("alerts"):
        return None
    fired = context.query("report/alerts", finding_count=_MOST_FINDINGS)
    caption = "What the audit's alerts found, each one's gravest first."
    if any(row["finding_count"] > _MOST_FINDINGS for row in fired.rows):
        caption += " The view alerts has more."
    body = table(["alert", "finding"], [(row["alert"], _message(context, row)) for row in fired.rows])
    findings = []
    for row in (fired.where(alert=alert)[0] for alert in fired.distinct("alert")):
        more = f" It found {row['finding_count'] - 1:,} more." * (row["finding_count"] > 1)
        findings.append(Finding(["The alert ", name(row["alert"]), f" fired: {_message(context, row)}{more}"], True))
    return Section("Alerts", [figure("What fired", caption, body, fired)], findings) if fired.rows else None


def _message(context: Context, row: Row) -> str:
    """An alert has its own least count, over runs that may be others. It counts unless the report's is stricter."""
    is_rare = row["word"] and not row["is_quotable"] and context.min_doc_count > Criteria.min_docs
    return clipped(row["message"].replace(f"“{row['word']}”", MASK) if is_rare else row["message"], 300)
