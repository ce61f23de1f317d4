"""The rules by which a text becomes tokens and words, where they have changed since the first release.

A run's id and plan name a rule only if one of its rows depends on it. So other runs keep their ids, and no run mixes
two rules.
"""

import re
from collections.abc import Sequence

import pyarrow.compute as pc

from saliency_ops.problems import words
from saliency_ops.tasks.store import Part, Store

WORDS, MARKERS = "words", "markers"
_MARKERS_VERSION = 2  # special tokens that the user added are tokens, and no longer text


def rules_for(store: Store, parts: Sequence[Part], markers: Sequence[str]) -> dict[str, int]:
    rules = {WORDS: words.RULE_VERSION} if any(part.has_unspaced_text for part in parts) else {}
    if markers and holds(store, parts, "(?i)" + "|".join(map(re.escape, markers))):
        rules[MARKERS] = _MARKERS_VERSION
    return rules


def holds(store: Store, parts: Sequence[Part], pattern: str) -> bool:
    columns = (column for part in parts for column in store.read_table(part.path, ["text", "text_pair"]).columns)
    return any(pc.any(pc.match_substring_regex(column, pattern)).as_py() for column in columns)
