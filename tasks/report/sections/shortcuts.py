"""Each tested cue's verdict, with its evidence."""

from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.verdict import LEAST_FLIPS

_MOST_CUES, _OPEN_CUES = 300, 10  # the others are folded away, unless they are artefacts


def shortcuts(context: Context) -> Values | None:
    if not context.inputs.has("cues"):
        return None
    cues = context.query("report/shortcuts", least_flips=LEAST_FLIPS, row_count=_MOST_CUES)
    return {"cues": cues, "open_count": max(_OPEN_CUES, len(cues.where(verdict="artefact")))} if cues.rows else None
