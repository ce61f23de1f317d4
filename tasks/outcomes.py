"""What became of each window of a backfill, or what it lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TextIO

from saliency_ops.errors import Alert, InputError, RunError, first_line
from saliency_ops.tasks.alerts.findings import Fired
from saliency_ops.tasks.checked import Checked
from saliency_ops.tasks.intake import take_in
from saliency_ops.tasks.layers import with_chosen_layers
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.sample import Sample, sample_path
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.shortcuts import lacks_trials
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import newest_manifest
from saliency_ops.tasks.tables import write_table
from saliency_ops.tasks.terminal import Notices, counted
from saliency_ops.tasks.windows import NoData, Window
from saliency_ops.tasks.work import without_expired


@dataclass(frozen=True)
class Outcome:
    window: str
    state: str  # done, up to date, no data, failed, or in a dry run: to do
    run_id: str = ""
    row_count: int = 0
    detail: str = ""
    fired: Fired = field(default_factory=Fired)
    report: str = ""


def write_outcomes(outcomes: Sequence[Outcome], out: TextIO) -> None:
    heads = ["window", "state", "run_id", "rows", "detail", *["report"] * any(each.report for each in outcomes)]
    rows = [(each.window, each.state, each.run_id, each.row_count, each.detail, each.report) for each in outcomes]
    write_table(heads, [row[: len(heads)] for row in rows], out)


def raise_fired(outcomes: Sequence[Outcome]) -> None:
    if fired := [each for each in outcomes if each.fired.findings]:
        count = f"{len(fired):,} of {counted(len(outcomes), 'window')}"
        raise Alert(f"Alerts fired in {count}, last in {fired[-1].window}. The view `alerts` has all the findings.")


def foresee(settings: AuditSettings, checked: Checked, windows: Sequence[Window]) -> Iterator[Outcome]:
    """Plans each window as a backfill would, on a store that keeps nothing."""
    store, notices = Store.at(settings.store), Notices()
    for window in windows:
        try:
            run = take_in(store.rehearsal(), settings.of_window(window), checked, 1, notices)
            lacks = ", ".join(_lacks(run, settings))
            yield Outcome(str(window), "to do" if lacks else "up to date", run.plan.run_id, run.plan.row_count, lacks)
        except NoData:
            yield Outcome(str(window), "no data")
        except (InputError, RunError, OSError) as error:
            yield Outcome(str(window), "failed", detail=first_line(error))


def _lacks(run: Run, settings: AuditSettings) -> list[str]:
    store, manifest = run.store, newest_manifest(run.store, run.plan.run_id)
    current = run.series.current(store) if run.series else None
    is_other = current is not None and current.run_id != run.plan.run_id
    lacks = [f"a run in place of {current.run_id}"] if current and is_other else []
    if not store.list(f"{run.folder}/documents"):
        return lacks or ["everything"]
    unchosen = [each for each in run.methods if each.candidates and not store.has(run.layer_choice(each))]
    run = with_chosen_layers(replace(run, methods=[each for each in run.methods if each not in unchosen]))[0]
    run = without_expired(run, settings.games)
    lacks += [method.name for method in unchosen]
    for method in run.findings:
        if left := len(replace(run, methods=[method]).unfinished_shards()):
            lacks.append(method.explainer + f" on {counted(left, 'shard')}" * (left < len(run.plan.shards)))
    path = sample_path(run, settings.games)
    if run.checked.measures and (not store.has(path) or store.read_record(path, Sample).unfinished_groups(run)):
        lacks.append("games or metrics")
    elif run.checked.measures and lacks_trials(run, store.read_record(path, Sample)):
        lacks.append("shortcuts")
    listed = {file.path.rpartition("/")[0] for file in manifest.files} if manifest else set()
    is_committed = listed >= set(map(run.result, run.findings)) and bool(listed) and (current or not run.series)
    return lacks or ([] if is_committed else ["its commit"])
