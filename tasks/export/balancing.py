"""How many rows of each class to add, so that an artefact says nothing of the class."""

from collections import Counter
from collections.abc import Mapping, Sequence

from saliency_ops.tasks.export.artefacts import Artefact
from saliency_ops.tasks.export.census import Group

Classes = tuple[str, ...]
Groups = Mapping[Classes, Group]
# The rows that taught a cue may have labels that contradict their text. They stay in the corpus, so the new rows have
# to outnumber them, and not only match them.
_OUTNUMBERING = 3
_LEAST_HOLDERS = 100  # a model learns little from fewer
_LEAST_GROWTH = 0.95  # of each class, as a part of the largest growth, so that the classes keep their shares


def rows_to_add(artefact: Artefact, groups: Groups) -> Counter[Classes]:
    """With these rows, the artefact's holders have the classes' own shares."""
    sides = [[group for key, group in groups.items() if (artefact.target in key) == side] for side in (True, False)]
    rates = [sum(group.counts[artefact.name] for group in side) / sum(map(len, side)) for side in sides if side]
    rate = max(rates) + (_OUTNUMBERING - 1) * (max(rates) - min(rates))
    rate = min(1, max(rate, _LEAST_HOLDERS / sum(map(len, groups.values()))))
    return +Counter({key: round(rate * len(group)) - group.counts[artefact.name] for key, group in groups.items()})


def rows_to_fill(added: Sequence[Counter[Classes]], groups: Groups) -> Counter[Classes]:
    """Rows with no artefact, for the classes that would otherwise lose some of their share."""
    sizes = {key: len(group) + sum(each[key] for each in added) for key, group in groups.items()}
    growth = _LEAST_GROWTH * max(sizes[key] / len(group) for key, group in groups.items())
    return +Counter({key: round(growth * len(group)) - sizes[key] for key, group in groups.items()})
