"""What the views may show, worked out from the commands that were given. It knows nothing of the store."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Change:
    """What one command makes of one value. Until it is certain, it may show at any time, or never."""

    value: Hashable
    began: float
    ordered: float = math.inf  # a change that begins after this outranks it
    certain: float = math.inf  # since its command ended well, or since a query saw it


@dataclass
class Value:
    changes: list[Change] = field(default_factory=list)

    @classmethod
    def initially(cls, value: Hashable) -> "Value":
        return cls([Change(value, 0, 0, 0)])

    def begin(self, value: Hashable, now: float) -> Change:
        self.changes.append(change := Change(value, now))
        return change

    def possible(self, since: float, lasts_from: float = 0) -> list[Change]:
        """For a query that began then. Changes from before `lasts_from` may have been dropped."""
        rank = max(
            (each.began for each in self.changes if each.certain < since and each.began >= lasts_from), default=0
        )
        return [each for each in self.changes if each.ordered >= rank]


class Model:
    """A document is named by its secret, a word that no other has."""

    def __init__(self) -> None:
        self.clock = 0
        self.windows = defaultdict[str, Value](lambda: Value.initially(frozenset()))  # the documents of the shown run
        self.labels = defaultdict[str, Value](lambda: Value.initially(None))
        self.erasures: list[Change] = []  # each of some documents
        self.labels_damaged = defaultdict[str, float](float)  # by window, until when
        self.has_expired = False  # token scores may be gone
        self.scores: dict[str, float] = {}  # each document's sum, as it was first seen

    def now(self) -> int:
        self.clock += 1
        return self.clock

    def forgotten(self, since: float) -> set[str]:
        return {secret for each in self.erasures if each.certain < since for secret in each.value}

    def is_surely_shown(self, window: str, secret: str, since: float) -> bool:
        is_in_all = all(secret in each.value for each in self.windows[window].possible(since))
        return is_in_all and not any(secret in each.value for each in self.erasures)

    def possible_labels(self, window: str, secret: str, since: float) -> list[Change]:
        """A label is only promised to last for as long as its document stays in its window, and its file whole."""
        versions, starts = self.windows[window], (each.began for each in self.labels[secret].changes)
        lasting = [start for start in starts if all(secret in each.value for each in versions.possible(start))]
        return self.labels[secret].possible(since, max(min(lasting, default=math.inf), self.labels_damaged[window]))
