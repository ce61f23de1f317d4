from collections.abc import Iterator

from pydantic import Field

from saliency_ops.errors import InputError
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.rule import MOST, Case, ComparingRule, NotYet
from saliency_ops.tasks.compare import Comparison, Criteria, compare
from saliency_ops.tasks.compare.writing import reasons
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.terminal import notice
from saliency_ops.tasks.windows import PLACEHOLDER


class Drift(ComparingRule):
    """What `saliency compare` calls drift."""

    name = "drift"
    alpha: float = Field(default=Criteria.alpha, gt=0, lt=1)
    min_effect: float = Field(default=Criteria.min_effect, ge=0)
    min_docs: int = Field(default=Criteria.min_docs, ge=1, le=MOST)

    def check(self, settings: AuditSettings) -> None:
        is_windowed = settings.timestamp or any(map(PLACEHOLDER.search, settings.corpus))
        if not (settings.baseline or settings.name or is_windowed):
            raise InputError("The alert drift needs something to compare with: --baseline, windows, or a --name.")

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        if not case.baseline_ids:
            raise NotYet("there is no earlier run to compare with")
        criteria = Criteria(alpha=self.alpha, min_effect=self.min_effect, min_docs=self.min_docs)
        found = compare(case.views, case.baseline_ids, [case.run_id], criteria)
        for note in found.notes:
            notice(f"{self.name}: {note}")
        return drift_findings(found)


def drift_findings(found: Comparison) -> Iterator[AlertFinding]:
    """A word that several explainers name is given once, by the one that sees it change most."""
    words = [(each, word) for each in found.classes for word in each.rose + each.fell]
    named = set()
    for each, word in sorted(words, key=lambda pair: -abs(pair[1].change)):
        if (each.target, word.word) not in named:
            named.add((each.target, word.word))
            moved = "rose" if word in each.rose else "fell"
            message = f"“{word.word}” {moved} in {each.target}: {reasons(word, found.is_same_corpus)}."
            yield AlertFinding(Drift.name, message, each.explainer, each.target, word.word, word.change)
    for rate in sorted(found.rates, key=lambda rate: -abs(rate.rate - rate.baseline_rate)):
        if rate.has_drifted:
            message = (
                f"{rate.target} is predicted for {rate.rate:.1%} of the documents, against {rate.baseline_rate:.1%}."
            )
            yield AlertFinding(Drift.name, message, target=rate.target, value=rate.rate - rate.baseline_rate)
