"""Judge a finished run by its audit's rules."""

from dataclasses import replace

from saliency_ops.errors import InputError, first_line
from saliency_ops.tasks.alerts.baselines import earlier_runs, named_baseline
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.record import record_findings
from saliency_ops.tasks.alerts.rule import Case, ComparingRule, NotYet, Rule
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.masking import private_words
from saliency_ops.tasks.series import Series
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.query import open_run
from saliency_ops.tasks.terminal import notice


def judge_run(store: Store, run_id: str, series: Series | None, settings: AuditSettings) -> list[AlertFinding]:
    """Judge the run and store the findings. If the audit sets no alert, the stored findings stay as they are."""
    if not (rules := parse_rules(settings)):
        return []
    findings: list[AlertFinding] = []
    for rule in rules:
        try:
            baseline = _baseline(store, run_id, series, settings, rule)
            with open_run(store, run_id, *baseline) as views:
                found = list(rule.judge(Case(views, settings, run_id, baseline)))
                private = private_words(views, {each.word for each in found if each.word})
            findings += [replace(each, is_private=each.word in private) for each in found]
        except NotYet as reason:
            notice(f"The alert {rule.name} was not judged: {reason}.")
        except InputError as error:  # silence would pass for good news
            findings.append(AlertFinding(rule.name, f"It could not be judged. {first_line(error)}"))
    record_findings(store, run_id, findings)
    return findings


def _baseline(store: Store, run_id: str, series: Series | None, settings: AuditSettings, rule: Rule) -> list[str]:
    if not isinstance(rule, ComparingRule):
        return []
    if settings.baseline:
        return [each for each in named_baseline(store, settings.baseline, series) if each != run_id]
    return earlier_runs(store, series, run_id, rule.windows)
