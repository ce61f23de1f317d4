"""What an alert found, and how that is put to people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from saliency_ops.tasks.terminal import printable

_MOST_LINES = 5  # for each alert


@dataclass(frozen=True)
class Finding:
    """A row of the `alerts` view. Its message quotes nothing of the corpus but `word`, so that erasure can find it."""

    alert: str
    message: str
    explainer: str | None = None
    target: str | None = None
    word: str | None = None
    value: float | None = None


@dataclass(frozen=True)
class Fired:
    findings: Sequence[Finding] = ()
    undelivered: Sequence[str] = ()  # why, for each recipient

    def __str__(self) -> str:
        return f"Alerts: {', '.join(by_alert(self.findings))}." if self.findings else ""

    def lines(self) -> list[str]:
        return [*map(printable, [*lines(self.findings), *self.undelivered])]


def by_alert(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    names = dict.fromkeys(each.alert for each in findings)
    return {name: [each for each in findings if each.alert == name] for name in names}


def lines(findings: Sequence[Finding]) -> Iterator[str]:
    for name, own in by_alert(findings).items():
        yield from (f"{name}: {each.message}" for each in own[:_MOST_LINES])
        if len(own) > _MOST_LINES:
            yield f"{name}: and {len(own) - _MOST_LINES:,} more."
