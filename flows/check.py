"""The check: audit the current model and a candidate on the same rows, and say whether the candidate may ship."""

from dataclasses import replace

from prefect import flow

from saliency_ops.flows.artifacts import show_text
from saliency_ops.flows.audit import audit_window
from saliency_ops.flows.late_labels import join_late_labels
from saliency_ops.flows.launch import Launch, launched
from saliency_ops.flows.launch import check as check_input
from saliency_ops.flows.steps import step
from saliency_ops.tasks.audit.run import Run, read_plans
from saliency_ops.tasks.gate.classes import ClassMap, candidate_settings
from saliency_ops.tasks.gate.files import write_files
from saliency_ops.tasks.gate.held import apart, held_run
from saliency_ops.tasks.gate.judging import Judgement, judge
from saliency_ops.tasks.gate.writing import as_text
from saliency_ops.tasks.runtime import notice, printable, waiting
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.settings.checking import CheckSettings
from saliency_ops.tasks.upkeep.erasure import finish_erasures


@flow(name="saliency-check", persist_result=False)
def check(settings: CheckSettings) -> tuple[str, Judgement]:
    """Say whether a candidate may replace the current model. `settings` holds the options of `saliency check`."""
    with launched((settings := settings.settled()).of_current()) as launch:
        return run_check(settings, launch)


def run_check(settings: CheckSettings, launch: Launch) -> tuple[str, Judgement]:
    """`launch` is the current model's. Returns the summary, and the judgement."""
    old, new = settings.of_current(), candidate_settings(settings)
    resolved, corpus = step(check_input, "check-candidate")(new, (), launch.notices)
    class_map = ClassMap.between(launch.resolved, resolved, settings.class_map)
    other = replace(launch, resolved=resolved, corpus=corpus)
    launch.open_store(old)
    other.open_store(new)
    finish_erasures(launch.store)
    # The current model's run may be someone's to keep, so it is read as it is, whatever its options were.
    current = candidate = _audited("the current model", class_map.for_current(old), launch, as_asked=False)
    if resolved.model.fingerprint != launch.resolved.model.fingerprint:
        new = class_map.for_candidate(new, current.plan.labels, settings.label_map)
        candidate = _audited("the candidate", new, other, as_asked=True)
    if labelling := settings.late_labelling():
        own = labelling.model_copy(update={"run": (current.plan.run_id,), "name": None})
        step(join_late_labels)(own, launch.notices)
    found = step(judge)(current, candidate, class_map, settings.tolerance, launch.pool)
    with waiting("Writing the verdict"):
        page = step(write_files)(found, settings)
    show_text(f"Check of run {candidate.plan.run_id}", summary := as_text(found))
    return summary + (f"\nReport: {printable(page)}\n" if page else ""), found


def _audited(role: str, settings: AuditSettings, launch: Launch, as_asked: bool) -> Run:
    store, settings = launch.store, apart(settings, launch.resolved)
    if run := step(held_run, "find-run")(store, settings, launch.resolved, launch.corpus, as_asked):
        notice(f"The store already holds an audit of {role} on these rows: run {run.plan.run_id}.")
        return run
    notice(f"Auditing {role}, {settings.model}.")
    run_id = audit_window(settings, launch).run_id
    return Run(store, read_plans(store, [run_id])[run_id], settings, launch.resolved, launch.resolved.explainers)
