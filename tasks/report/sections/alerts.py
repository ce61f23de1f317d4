"""The alerts that fired."""

from saliency_ops.tasks.alerts.findings import shown_message
from saliency_ops.tasks.alerts.record import private_alert_words
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import clipped
from saliency_ops.tasks.report.parts import Finding, Section, figure, name, table
from saliency_ops.tasks.report.queries import Row

_MOST_FINDINGS = 10  # of each alert


def alerts(context: Context) -> Section | None:
    if not context.source.has("alerts"):
        return None
    fired = context.query("report/alerts", finding_count=_MOST_FINDINGS)
    private = private_alert_words(context.source.store, context.run_id, set(filter(None, fired.distinct("word"))))
    caption = "What the audit's alerts found, each one's gravest first."
    if any(row["finding_count"] > _MOST_FINDINGS for row in fired.rows):
        caption += " The view alerts has more."
    body = table(["alert", "finding"], [(row["alert"], _message(row, private)) for row in fired.rows])
    findings = []
    for row in (fired.where(alert=alert)[0] for alert in fired.distinct("alert")):
        more = f" It found {row['finding_count'] - 1:,} more." * (row["finding_count"] > 1)
        findings.append(Finding(["The alert ", name(row["alert"]), f" fired: {_message(row, private)}{more}"], True))
    return Section("Alerts", [figure("What fired", caption, body, fired)], findings) if fired.rows else None


def _message(row: Row, private: set[str]) -> str:
    return clipped(shown_message(row["message"], row["word"] if row["word"] in private else None), 300)
