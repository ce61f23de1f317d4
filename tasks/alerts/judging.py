"""Judge a finished run by its audit's rules."""

from dataclasses import replace

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.tasks.alerts.baselines import earlier_runs, named_baseline
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.record import record_alerts
from saliency_ops.tasks.alerts.rule import Case, ComparingRule, NotYet, Rule
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.runtime import notice
from saliency_ops.tasks.sharing.masking import private_words
from saliency_ops.tasks.store import open_run


def judge_run(run: Run) -> list[AlertFinding]:
    """Judge the run and store the findings. If the audit sets no alert, the stored findings stay as they are."""
    store, run_id, settings = run.store, run.plan.run_id, run.settings
    if not (rules := parse_rules(settings)):
        return []
    findings: list[AlertFinding] = []
    for rule in rules:
        try:
            baseline = _baseline(run, rule)
            with open_run(store, run_id, *baseline) as views:
                found = list(rule.judge(Case(views, settings, run_id, baseline)))
                private = private_words(views, {each.word for each in found if each.word})
            findings += [replace(each, is_private=each.word in private) for each in found]
        except NotYet as reason:
            notice(f"The alert {rule.name} was not judged: {reason}.")
        except InputError as error:  # silence would pass for good news
            findings.append(AlertFinding(rule.name, f"It could not be judged. {first_line(error)}"))
    record_alerts(store, run_id, findings)
    return findings


def _baseline(run: Run, rule: Rule) -> list[str]:
    if not isinstance(rule, ComparingRule):
        return []
    if run.settings.baseline:
        return [
            each for each in named_baseline(run.store, run.settings.baseline, run.series) if each != run.plan.run_id
        ]
    return earlier_runs(run.store, run.series.paths, run.plan.run_id, rule.windows) if run.series else []
