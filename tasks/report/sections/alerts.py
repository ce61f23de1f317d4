"""The alerts that fired."""

from saliency_ops.tasks.alerts.findings import shown_message
from saliency_ops.tasks.alerts.record import private_alert_words
from saliency_ops.tasks.report.context import Context, Values

_MOST_FINDINGS = 10  # of each alert


def alerts(context: Context) -> Values | None:
    if not context.inputs.has("alerts"):
        return None
    fired = context.query("report/alerts", finding_count=_MOST_FINDINGS)
    private = private_alert_words(context.inputs.store, context.run_id, set(filter(None, fired.distinct("word"))))
    for row in fired.rows:
        row["message"] = shown_message(row["message"], row["word"], private.get(row["word"]))
    has_more = any(row["finding_count"] > _MOST_FINDINGS for row in fired.rows)
    return {"fired": fired, "has_more": has_more} if fired.rows else None
