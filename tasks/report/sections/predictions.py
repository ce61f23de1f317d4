"""What the model predicts, and how often it is right."""

from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.summary import label_doubts

_MOST_CLASSES = 20


def predictions(context: Context) -> Values | None:
    if context.has_entities:  # their own section counts them
        return None
    classes = context.query("report/classes", class_count=_MOST_CLASSES)
    return {"classes": classes, "doubts": list(label_doubts(context.views, context.run))} if classes.rows else None
