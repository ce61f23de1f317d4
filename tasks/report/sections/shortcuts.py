"""The cues that flip predictions when they are put into a text or taken out of it."""

from saliency_ops.tasks.report.context import Context, Values

_MOST_CUES, _MOST_ROWS = 5, 60  # of a class, and in all
_LEAST_FLIPS = 0.1  # at the low end of the interval, for a finding: any word can tip a close prediction


def shortcuts(context: Context) -> Values | None:
    if not context.has_words or not context.inputs.has("cues"):
        return None
    cues = context.query("report/shortcuts", word_count=_MOST_CUES, row_count=_MOST_ROWS)
    if not cues.rows and not context.query("report/tried").rows[0]["word_count"]:
        return None
    flipping = [row for row in cues.rows if (row["ci_low"] or 0) >= _LEAST_FLIPS and not row["is_accepted"]]
    return {"cues": cues, "flipping": sorted(flipping, key=lambda row: -row["ci_low"]), "least_flips": _LEAST_FLIPS}
