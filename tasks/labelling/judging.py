"""A late label beside its stored prediction, judged as an audit judges the labels that it reads."""

from saliency_ops.problems.answers import NO_ANSWER, Answers
from saliency_ops.problems.base import Gold, Prediction
from saliency_ops.tasks.store import Row


def judged(head: str, gold: Gold, document: Row) -> Row:
    """The columns of a late label. `document` has `predicted` and `predicted_classes`."""
    label, is_correct, answer = str(gold), None, None
    if (predicted := document["predicted"]) is not None and head == Answers.kind:
        label, is_correct = Answers().judge(gold, Prediction(predicted, document["predicted_classes"], None, None))
        answer = Answers().truth(gold, NO_ANSWER, predicted)
    elif predicted is not None and gold.value is None:
        is_correct = gold.names == document["predicted_classes"]
    return {"label": label, "label_classes": gold.names, "is_correct": is_correct, "answer": answer}
