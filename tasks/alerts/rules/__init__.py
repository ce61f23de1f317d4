from saliency_ops.tasks.alerts.rule import Rule
from saliency_ops.tasks.alerts.rules.chance import NoBetterThanRandom
from saliency_ops.tasks.alerts.rules.drift import Drift
from saliency_ops.tasks.alerts.rules.rows import FailedRows, SkippedRows
from saliency_ops.tasks.alerts.rules.shortcut import NewShortcut
from saliency_ops.tasks.alerts.rules.watched import WatchedWord

_ALL: list[type[Rule]] = [Drift, NewShortcut, WatchedWord, NoBetterThanRandom, FailedRows, SkippedRows]
RULES = {rule.name: rule for rule in _ALL}
