"""Judge a finished run: compare it with its baseline, and apply its audit's rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import duckdb

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.tasks.alerts.baselines import earlier_runs, named_baseline
from saliency_ops.tasks.alerts.drift import is_recorded, still_stored
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.record import record_alerts
from saliency_ops.tasks.alerts.rule import Case, ComparingRule, NotYet, Rule
from saliency_ops.tasks.alerts.rules import Drift, Findings
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.runtime import notice, waiting
from saliency_ops.tasks.sharing.masking import private_words
from saliency_ops.tasks.store import open_run


def look_for_drift(run: Run) -> None:
    """Store the comparison with the baseline, unless the alert drift is about to. It never fails the audit."""
    if not _keeps_drift(run) or any(isinstance(rule, Drift) for rule in parse_rules(run.settings)):
        return
    try:
        baseline = _baseline(run, rule := Drift())
        stored = still_stored(run.store, baseline)
        if stored and not is_recorded(run.store, run.plan.run_id, baseline, rule.criteria):
            with waiting("Looking for drift"), _case(run, stored) as case:
                rule.compare(case)
    except (InputError, duckdb.Error) as error:
        notice(f"Drift was not looked for. {first_line(error)}")


def judge_run(run: Run) -> list[AlertFinding]:
    """Judge the run and store the findings. If the audit sets no alert, the stored findings stay as they are."""
    store, run_id, settings = run.store, run.plan.run_id, run.settings
    if not (rules := parse_rules(settings)):
        return []
    findings: list[AlertFinding] = []
    for rule in sorted(rules, key=lambda rule: isinstance(rule, Findings)):  # last, so that it sees the drift
        try:
            with _case(run, _baseline(run, rule)) as case:
                found = list(rule.judge(case))
                private = private_words(case.views, {each.word for each in found if each.word})
            findings += [replace(each, masked_word=private.get(each.word or "")) for each in found]
        except NotYet as reason:
            notice(f"The alert {rule.name} was not judged: {reason}.")
        except InputError as error:  # silence would pass for good news
            findings.append(AlertFinding(rule.name, f"It could not be judged. {first_line(error)}"))
    record_alerts(store, run_id, findings)
    return findings


@contextmanager
def _case(run: Run, baseline: list[str]) -> Iterator[Case]:
    with open_run(run.store, run.plan.run_id, *baseline) as views:
        yield Case(run.store, views, run.settings, run.plan.run_id, baseline, _keeps_drift(run))


def _keeps_drift(run: Run) -> bool:
    """A window that the first release stored, and that gets no trials, stays as it is."""
    return run.plan.rules is not None or run.resolved.trials > 0


def _baseline(run: Run, rule: Rule) -> list[str]:
    if not isinstance(rule, ComparingRule):
        return []
    if run.settings.baseline:
        return [
            each for each in named_baseline(run.store, run.settings.baseline, run.series) if each != run.plan.run_id
        ]
    return earlier_runs(run.store, run.series.paths, run.plan.run_id, rule.windows) if run.series else []
