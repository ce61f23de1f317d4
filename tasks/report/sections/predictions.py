"""What the model predicts, and how often it is right."""

from collections.abc import Iterator

from saliency_ops.tasks.masking import masked
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Content, clipped
from saliency_ops.tasks.report.parts import Finding, Section, figure, listed, name, number, share, table
from saliency_ops.tasks.report.queries import Query
from saliency_ops.tasks.summary import label_doubts
from saliency_ops.tasks.terminal import counted

_MOST_CLASSES, _IN_FINDING = 20, 3


def predictions(context: Context) -> Section | None:
    classes = context.query("report/classes", class_count=_MOST_CLASSES)
    if not classes.rows:
        return None
    quality = _quality(context)
    caption = f"What the model predicts. {quality or 'With no labels, nothing here says whether it is right.'}"
    if (total := classes.rows[0]["class_count"]) > len(classes.rows):
        caption += f" These are the {len(classes.rows)} most predicted of {total:,} classes."
    findings = [
        Finding([*_rates(context, classes), quality and f" {quality}"]),
        *(Finding(masked(doubt), is_warning=True) for doubt in label_doubts(context.views, context.run)),
    ]
    body = _table(context, classes)
    return Section("Predictions", [figure("By class", caption, body, classes, context.coverage)], findings)


def _quality(context: Context) -> str | None:
    run = context.run
    rows = counted(run["label_count"], f"labelled {context.noun}")
    if run["accuracy"] is not None:
        exactly = "exactly " * (run["head"] in ("multi-label", "question-answering"))
        return f"It is {exactly}right on {share(run['accuracy'])} of {rows}."
    return None if run["mean_error"] is None else f"Its mean absolute error is {run['mean_error']:.3g} on {rows}."


def _rates(context: Context, classes: Query) -> Iterator[Content]:
    rows = [row for row in classes.rows[:_IN_FINDING] if row["doc_count"]]
    rates = [[name(row["class"]), f" for {share(row['doc_count'] / context.run['ok_count'])}"] for row in rows]
    yield ["The model predicts ", listed(rates), f" of the {context.noun}s."] if rates else "No class is predicted."


def _table(context: Context, classes: Query) -> Content:
    rates = [each for each in ("precision", "recall") if any(row[each] is not None for row in classes.rows)]
    rows: list[list[Content | int]] = [
        [
            clipped(row["class"]),
            row["doc_count"],
            number(share(row["doc_count"] / context.run["ok_count"])),
            *[row["wrong_count"]] * bool(rates),
            *(number("" if row[each] is None else share(row[each])) for each in rates),
        ]
        for row in classes.rows
    ]
    return table(["class", "predicted", "share", *["wrongly"] * bool(rates), *rates], rows)
