"""Late data gives a window a new run, which takes over the late labels of the run whose place it takes."""

from saliency_ops import sql
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.labelling.stored import add_labels, list_labels, newest_labels
from saliency_ops.tasks.runtime import counted, notice
from saliency_ops.tasks.store import Row, current_entry, open_run


def inherit_labels(run: Run) -> None:
    """Call it once the run is committed, and before it becomes current."""
    store, run_id = run.store, run.plan.run_id
    if newest_labels(store, run_id):
        list_labels(store, run_id)  # a run that was retired has lost its list, and may still have the table
    earlier = current_entry(store, run.plan.log) if run.plan.log else None
    if earlier is None or earlier.run_id == run_id or not newest_labels(store, earlier.run_id):
        return
    with open_run(store, earlier.run_id, run_id) as views:
        found = sql.rows(views, "labelling/inherited", earlier=earlier.run_id, run_id=run_id)
    if kept := {row["row_index"]: _judged_again(run, row) for row in found if row["row_index"] is not None}:
        add_labels(store, run_id, kept)
    if lost := sum(row["row_index"] is None for row in found):
        notice(
            f"This run does not take {counted(lost, 'late label')} of run {earlier.run_id}, since their rows, their"
            " own labels or the classes have changed. `saliency label` gives them again."
        )


def _judged_again(run: Run, row: Row) -> Row:
    """The new run may have another model's predictions."""
    from saliency_ops.problems.base import Gold
    from saliency_ops.tasks.labelling.judging import judged

    head, names = run.resolved.head, row["label_classes"]
    if head == "regression":
        gold = Gold(value=float(row["label"]))
    else:
        gold = Gold(names if head == "question-answering" else sorted(names, key=run.plan.classes.index))
    return judged(head, gold, row) | {"scheduled": row["scheduled"], "spelling": row["spelling"]}
