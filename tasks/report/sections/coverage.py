"""What was skipped, failed or cut."""

from saliency_ops.tasks.report.context import Context, Values

_MOST_REASONS = 10
_NOTABLE_SHARE = 0.05  # of rows or tokens that went unread; from there on, the note is a warning


def coverage(context: Context) -> Values:
    has_problems = context.run["ok_count"] < context.run["doc_count"]
    problems = context.query("report/problems", reason_count=_MOST_REASONS) if has_problems else None
    exams = context.query("summary/students")
    return {"exams": exams, "problems": problems, "notable_share": _NOTABLE_SHARE}
