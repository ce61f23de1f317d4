"""What becomes of stored runs when an explainer, the rule for words or a model on the Hub changes."""

from dataclasses import replace

from saliency_ops.tasks.audit.rules import MARKERS
from saliency_ops.tasks.audit.run import Run, requested_runs
from saliency_ops.tasks.audit.work import is_complete
from saliency_ops.tasks.runtime import Notices, notice
from saliency_ops.tasks.store import current_entry, newest_manifest


def stored_instead(run: Run, notices: Notices) -> Run | None:
    """The window's current run, if this same command finished it on these same rows, but before such a change.

    That window stays as it is: it tells what the model of its day relied on. New and changed windows take the new
    explainer, rule or commit, and get the findings that the first release did not look for.
    """
    entry = current_entry(run.store, run.plan.log) if run.plan.log and run.plan.window else None
    manifest = newest_manifest(run.store, entry.run_id) if entry else None
    asked = run.settings.recordable().of_results()
    if manifest is None or manifest.is_retired or manifest.run.settings_now() != asked:
        return None
    alike = (each for each in requested_runs(run.store, manifest.run.run_id) if _has_same_input(each, run))
    if (stored := next(alike, None)) is None or _made_by(stored) == _made_by(run) or not is_complete(stored):
        return None
    if stored.resolved.model.fingerprint != run.resolved.model.fingerprint:
        source = run.resolved.model.source
        notices.give([f"{source.name} has changed on the Hub. Windows that were audited before that stay as they are."])
    return replace(stored, settings=run.settings)


def tell_of_new_model(run: Run) -> None:
    """Once, at the first window that a series audits with other files under its model's name."""
    if run.series and run.series.meets_new_model(run.store):
        source = run.resolved.model.source
        now = f"is now commit {source.revision}" if source.revision else "has new files"
        notice(f"The model {source.name} {now}. Its series goes on with that, from {run.plan.window}.")


def _made_by(run: Run) -> object:
    explainers = [(explainer.spec, explainer.version) for explainer in run.resolved.explainers]
    return run.plan.run_id, explainers, run.resolved.trials


def _has_same_input(stored: Run, run: Run) -> bool:
    def rows(each: Run) -> object:
        return each.plan.piece_ids, each.plan.labels, each.resolved.head

    # A folder that was overwritten is a model that the user wants audited. A push to the Hub is someone else's doing.
    is_same_model = stored.resolved.model.fingerprint == run.resolved.model.fingerprint
    was_misread = stored.plan.rules is None and MARKERS in (run.plan.rules or {})
    return (
        stored.settings.of_results() == run.settings.recordable().of_results()
        and rows(stored) == rows(run)
        and (is_same_model or run.resolved.model.source.revision is not None)
        and not was_misread
    )
