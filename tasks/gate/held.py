"""The runs of a check. It reads one that the store holds under any name, and adds its own to no one's series."""

from dataclasses import replace

from saliency_ops.tasks.audit.intake import take_in
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.run import Run, read_plans
from saliency_ops.tasks.audit.work import is_complete
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.settings import AuditSettings, Explaining, Measuring
from saliency_ops.tasks.store import Manifest, Store, newest_manifests

_BEARING = (Explaining.model_fields.keys() | Measuring.model_fields.keys()) - {"model"}


def apart(settings: AuditSettings, resolved: Resolved) -> AuditSettings:
    """A window always has a series. One for each version of the model's files never takes an older one's run."""
    name = f"check {resolved.model.fingerprint[:8]} of {settings.audit_name}" if settings.date else None
    return settings.model_copy(update={"name": name})


def held_run(store: Store, settings: AuditSettings, resolved: Resolved, corpus: Corpus, as_asked: bool) -> Run | None:
    """A finished run of this model on these rows. `as_asked` wants all that these settings would give it, too."""
    if not (manifests := {key: each for key, each in newest_manifests(store).items() if not each.is_retired}):
        return None
    wanted = take_in(store.dry_run(), settings, resolved, 1, Notices(is_silent=True), corpus)
    plans = [plan for plan in read_plans(store, manifests).values() if _is_alike(plan, wanted.plan)]
    for plan in sorted(plans, key=lambda plan: _worth(manifests[plan.run_id]), reverse=True):
        run, stored = replace(wanted, store=store, plan=plan), manifests[plan.run_id].run.settings_now()
        asked = settings.recordable().of_results()
        if not as_asked or (all(stored[key] == asked[key] for key in _BEARING) and is_complete(run)):
            return run
    return None


def _is_alike(plan: Plan, wanted: Plan) -> bool:
    is_same_input = (plan.basis, plan.piece_ids, plan.labels) == (wanted.basis, wanted.piece_ids, wanted.labels)
    return is_same_input or plan.run_id == wanted.run_id


def _worth(manifest: Manifest) -> tuple[object, ...]:
    """A check has most use for late labels, then for findings, then for explanations."""
    tables = {file.table for file in manifest.files}
    return "labels" in tables, "cues" in tables, manifest.run.has_tokens, manifest.run.created_at
