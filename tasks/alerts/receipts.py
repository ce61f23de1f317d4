"""Who has been told what, so that a window that is audited again does not raise the same alarm."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import journal, paths


class _Told(BaseModel):
    keys: list[str]


@dataclass(frozen=True)
class Receipts:
    run: Run

    def untold(self, recipient: str, findings: Sequence[AlertFinding]) -> list[AlertFinding]:
        told = journal.newest(self.run.store, self._folder(recipient), _Told)
        keys = set(told.keys if told else [])
        return [each for each in findings if _key(each) not in keys]

    def note(self, recipient: str, findings: Sequence[AlertFinding]) -> None:
        def build(earlier: _Told | None) -> _Told:
            return _Told(keys=sorted({*map(_key, findings), *(earlier.keys if earlier else [])}))

        journal.append(self.run.store, self._folder(recipient), _Told, build)

    def _folder(self, recipient: str) -> str:
        series = self.run.series
        return paths.notified(
            self.run.plan.run_id, series.paths if series and series.window else None, short_hash(recipient)
        )


def _key(finding: AlertFinding) -> str:
    """Findings about one word and class share a key, whichever explainer names the word."""
    alert = f"{finding.alert}:{finding.kind}" if finding.kind else finding.alert
    return short_hash(alert, finding.target, finding.word or finding.explainer, finding.value is None)
