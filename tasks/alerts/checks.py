"""What can be wrong with an audit's alerts, beyond their specs, once its model is known."""

from saliency_ops.errors import InputError
from saliency_ops.tasks.alerts.baselines import named_baseline
from saliency_ops.tasks.alerts.rules import NewShortcut
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.checked import Checked
from saliency_ops.tasks.series import Series
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import Store


def check_alerts(settings: AuditSettings, checked: Checked, is_one_run: bool) -> None:
    """--baseline is checked only for a single run, since a backfill may make the baseline's runs itself."""
    if settings.watch and checked.reads_images:
        raise InputError("--watch takes words, and this model reads images.")
    if settings.watch and all(method.is_yardstick for method in checked.methods):
        raise InputError("--watch needs an explainer that scores words, and random scores none.")
    if checked.reads_images or checked.head == "question-answering":
        for rule in parse_rules(settings):
            if isinstance(rule, NewShortcut):
                raise InputError(f"The alert {rule.name} needs a model that classifies texts.")
    if settings.baseline and is_one_run:
        try:
            named_baseline(Store.existing(settings.store), settings.baseline, Series.of(settings, checked))
        except InputError as error:
            raise InputError(f"--baseline cannot be used. {error}") from None
