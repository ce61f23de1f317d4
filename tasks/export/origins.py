"""Where each artefact came from, and what is added against it, as text."""

from collections import Counter
from typing import TextIO

from saliency_ops.tasks.export.artefacts import Artefact
from saliency_ops.tasks.export.balancing import Classes, Groups
from saliency_ops.tasks.export.counterexamples import Remedy
from saliency_ops.tasks.runtime import counted, printable, write_table

_MOST_CLASSES = 6  # in a table; the others are summed
_CLEAR_LEAD = 0.1  # of a class's share of the rows with an artefact, over its share of all rows


def write_origins(remedy: Remedy, is_multi_label: bool, out: TextIO) -> None:
    groups = remedy.census.groups
    total = sum(map(len, groups.values()))
    for artefact, added in zip(remedy.artefacts, remedy.added, strict=True):
        held = sum(group.counts[artefact.name] for group in groups.values())
        start = f"“{artefact.masked_name or artefact.name}”, which the model reads as {artefact.target},"
        if held:
            print(printable(f"{start} is in {held:,} of {counted(total, 'training row')}."), file=out)
            sizes, counts, additions = Counter[str](), Counter[str](), Counter[str]()
            for classes, name in _names(artefact, groups, is_multi_label).items():
                sizes[name] += len(groups[classes])
                counts[name] += groups[classes].counts[artefact.name]
                additions[name] += added[classes]
            rows = [
                (name, counts[name], f"{counts[name] / held:.0%}", f"{size / total:.0%}", additions[name])
                for name, size in sizes.items()
            ]
            write_table(["class", "rows with it", "their share", "share of all rows", "rows added"], rows, out)
            if counts[artefact.target] / held < sizes[artefact.target] / total + _CLEAR_LEAD:
                print("These rows hardly favour its class, so it may come from other data, or pre-training.", file=out)
        else:
            print(printable(f"{start} is not in the training corpus."), file=out)
            print(
                f"It may come from other data, or from pre-training. Added: {counted(added.total(), 'row')}.", file=out
            )
        print(file=out)
    if filled := remedy.filling.total():
        print(f"Added with no artefact, so that the classes keep their shares: {counted(filled, 'row')}.", file=out)


def _names(artefact: Artefact, groups: Groups, is_multi_label: bool) -> dict[Classes, str]:
    """The line of the table to which each group counts, starting with those that hold the artefact most."""
    ordered = sorted(groups, key=lambda classes: -groups[classes].counts[artefact.name])
    if is_multi_label:
        return {each: artefact.target if artefact.target in each else f"not {artefact.target}" for each in ordered}
    return {each: each[0] if place < _MOST_CLASSES else "(the others)" for place, each in enumerate(ordered)}
