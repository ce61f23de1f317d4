"""Late data gives a window a new run, and the window's late labels go with it. Of two for one row, the later counts.

An audit commits its run, and then takes the current run's labels. `label` stores its labels, and then hands them to the
runs that have been committed meanwhile. So whichever of the two comes second passes them on.
"""

from collections.abc import Collection, Iterator

from saliency_ops import sql
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.labelling.stored import list_labels, merge_labels, newest_labels
from saliency_ops.tasks.runtime import counted, notice
from saliency_ops.tasks.store import (
    Row,
    Store,
    current_entries,
    current_entry,
    newest_manifest,
    open_run,
    paths,
    read_attempts,
)
from saliency_ops.tasks.store.manifest import RunFacts


def inherit_labels(run: Run) -> None:
    """Call it once the run is committed, and before it becomes current."""
    store, log, taken = run.store, run.plan.log, {run.plan.run_id}
    while log and (earlier := current_entry(store, log)) and earlier.run_id not in taken:
        taken.add(earlier.run_id)
        if lost := _pass_on(store, earlier.run_id, run.plan.run_id):
            notice(
                f"This run does not take {counted(lost, 'late label')} of run {earlier.run_id}, since their rows,"
                " their own labels or the classes have changed. `saliency label` gives them again."
            )


def hand_on_labels(store: Store, labelled: Collection[RunFacts]) -> None:
    """To the current run of each one's window, and to any that an audit is about to make current."""
    done = set[tuple[str, str]]()
    while pairs := [pair for pair in _heirs(store, labelled) if pair not in done]:
        for pair in pairs:
            _pass_on(store, *pair)
        done.update(pairs)


def _heirs(store: Store, labelled: Collection[RunFacts]) -> Iterator[tuple[str, str]]:
    """The attempts are read first, since an audit that ends meanwhile is in the log by then."""
    if not (in_series := [run for run in labelled if run.series_id]):
        return
    at_work = {each.run_id for each in read_attempts(store).values() if each.run_id and each.is_live()}
    committed = [manifest.run for run_id in sorted(at_work) if (manifest := newest_manifest(store, run_id))]
    entries = current_entries(store)
    for run in in_series:
        log = _log_of(run)
        heirs = {each.run_id for each in [*(each for each in committed if _log_of(each) == log), entries.get(log, run)]}
        yield from ((run.run_id, heir) for heir in sorted(heirs - {run.run_id}))


def _log_of(run: RunFacts) -> str:
    return paths.WindowPaths.at(run.series_id or "", run.window_start).log


def _pass_on(store: Store, earlier_id: str, run_id: str) -> int:
    """Returns how many of the earlier run's labels have no row to go to."""
    if not (newest_labels(store, earlier_id) and (manifest := newest_manifest(store, run_id))):
        return 0
    list_labels(store, earlier_id)  # an interrupted `label` may have left its table unlisted
    with open_run(store, earlier_id, run_id) as views:
        found = sql.rows(views, "labelling/inherited", earlier=earlier_id, run_id=run_id)
    kept = {row["row_index"]: _judged_again(manifest.run, row) for row in found if row["row_index"] is not None}
    if kept:
        merge_labels(store, run_id, kept)
    return sum(row["row_index"] is None for row in found)


def _judged_again(run: RunFacts, row: Row) -> Row:
    """The new run may have another model's predictions."""
    from saliency_ops.problems.base import Gold
    from saliency_ops.tasks.labelling.judging import judged

    names = row["label_classes"]
    if run.head == "regression":
        gold = Gold(value=float(row["label"]))
    else:
        gold = Gold(names if run.head == "question-answering" else sorted(names, key=run.classes.index))
    return judged(run.head, gold, row) | {name: row[name] for name in ("scheduled", "spelling", "given_at")}
