"""What can be wrong with an audit's alerts, beyond their specs, once its model is known."""

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.spans import finds_spans
from saliency_ops.tasks.alerts.baselines import named_baseline
from saliency_ops.tasks.alerts.rules import NewShortcut
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.series import Series
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Store


def check_alerts(settings: AuditSettings, resolved: Resolved, is_one_run: bool) -> None:
    """--baseline is checked only for a single run, since a backfill may make the baseline's runs itself."""
    if settings.watch and resolved.reads_images:
        raise InputError("--watch takes words, and this model reads images.")
    if settings.watch and all(each.is_yardstick for each in resolved.explainers):
        raise InputError("--watch needs an explainer that scores words, and random scores none.")
    if any(isinstance(rule, NewShortcut) for rule in parse_rules(settings)):
        if resolved.reads_images or finds_spans(resolved.head):
            raise InputError(f"The alert {NewShortcut.name} needs a model that classifies texts.")
        if all(each.is_yardstick for each in resolved.explainers):
            raise InputError(
                f"The alert {NewShortcut.name} needs an explainer that scores words, and random scores none."
            )
    if settings.baseline and is_one_run:
        try:
            store = Store.existing(settings.store)
            named_baseline(store, settings.baseline, Series.join(store.dry_run(), settings, resolved))
        except InputError as error:
            raise InputError(f"--baseline cannot be used. {error}") from None
