"""Findings as a message for people, and as data for programs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from saliency_ops.tasks.alerts.findings import AlertFinding, by_alert, lines
from saliency_ops.tasks.runtime import printable
from saliency_ops.tasks.sharing.masking import masked

_MOST_FINDINGS = 100
_LONGEST_LINE = 300
# Chat and mail read these as markup, mentions or a template's slots. Their full-width forms only look the same.
_INERT = str.maketrans({mark: chr(ord(mark) + 0xFEE0) for mark in "<>[]{}@&`*~|\\"})


@dataclass(frozen=True)
class Origin:
    run_id: str
    audit: str | None
    model: str
    window: str | None
    store: str


def subject(origin: Origin, findings: Sequence[AlertFinding]) -> str:
    where = ", ".join(filter(None, [masked(origin.audit or origin.model), origin.window]))
    return _inert(f"Saliency alert ({', '.join(by_alert(findings))}): {where}")


def body(origin: Origin, findings: Sequence[AlertFinding]) -> str:
    where = f"Run {origin.run_id} of {masked(origin.model)}, in {masked(origin.store)}"
    return "\n".join(map(_inert, [*lines(findings), where]))


def payload(origin: Origin, findings: Sequence[AlertFinding]) -> dict[str, Any]:
    """Markup is made harmless only in `subject` and `body`. `run_id` and `store` are exact, for programs."""
    return asdict(origin) | {
        "audit": origin.audit and masked(origin.audit),
        "model": masked(origin.model),
        "subject": subject(origin, findings),
        "body": body(origin, findings),
        "finding_count": len(findings),
        "findings": [each.shown() for own in by_alert(findings).values() for each in own[:_MOST_FINDINGS]],
    }


def _inert(text: str) -> str:
    cut = text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 1]}…"
    return printable(cut.translate(_INERT))
