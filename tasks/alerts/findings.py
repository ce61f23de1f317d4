"""What an alert found, and how that is put to people."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from saliency_ops.tasks.runtime import printable
from saliency_ops.tasks.sharing.masking import masked

_MOST_LINES = 5  # for each alert


@dataclass(frozen=True)
class AlertFinding:
    """A row of the `alerts` view. Its message quotes nothing of the corpus but `word`, so that erasure can find it."""

    alert: str
    message: str
    explainer: str | None = None
    target: str | None = None
    word: str | None = None
    value: float | None = None
    masked_word: str | None = None  # stands for a `word` that holds a piece of a contact detail
    kind: str | None = None  # of a row of the view `findings`

    def stored(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in ("masked_word", "kind")}

    def shown(self) -> dict[str, Any]:
        """Its fields as they may leave the store."""
        return self.stored() | {
            "message": shown_message(self.message, self.word, self.masked_word),
            "target": self.target and masked(self.target),
            "word": self.masked_word or (self.word and masked(self.word)),
        }


def shown_message(message: str, word: str | None, masked_word: str | None) -> str:
    return masked(message.replace(f"“{word}”", f"“{masked_word}”") if masked_word else message)


@dataclass(frozen=True)
class Fired:
    findings: Sequence[AlertFinding] = ()
    undelivered: Sequence[str] = ()  # why, for each recipient

    def __str__(self) -> str:
        return f"Alerts: {', '.join(by_alert(self.findings))}." if self.findings else ""

    def lines(self) -> list[str]:
        return [printable(line) for line in (*lines(self.findings), *self.undelivered)]


def by_alert(findings: Sequence[AlertFinding]) -> dict[str, list[AlertFinding]]:
    names = dict.fromkeys(each.alert for each in findings)
    return {name: [each for each in findings if each.alert == name] for name in names}


def lines(findings: Sequence[AlertFinding]) -> Iterator[str]:
    for name, own in by_alert(findings).items():
        # The pieces of one address all read alike once they are masked, and must not crowd the other words out.
        messages = list(dict.fromkeys(each.shown()["message"] for each in own))[:_MOST_LINES]
        yield from (f"{name}: {message}" for message in messages)
        if len(own) > len(messages):
            yield f"{name}: and {len(own) - len(messages):,} more."
