"""Copies of training rows that keep their labels and gain an artefact, so that it no longer tells the class."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from saliency_ops.basics.errors import InputError
from saliency_ops.problems.cues import with_phrases
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.export.artefacts import Artefact, Occurrence
from saliency_ops.tasks.export.balancing import Classes, rows_to_add, rows_to_fill
from saliency_ops.tasks.export.census import Census, Group, training_rows
from saliency_ops.tasks.export.files import WRITERS, Row, write_file
from saliency_ops.tasks.export.training_files import layout_like, new_row


@dataclass(frozen=True)
class Remedy:
    """The number of rows of each class that are added for each artefact, and that fill up the classes."""

    artefacts: Sequence[Artefact]
    census: Census
    added: list[Counter[Classes]]
    filling: Counter[Classes]

    @classmethod
    def of(cls, artefacts: Sequence[Artefact], census: Census) -> "Remedy":
        added = [rows_to_add(artefact, census.groups) for artefact in artefacts]
        return cls(artefacts, census, added, rows_to_fill(added, census.groups))


def check_inputs(corpus: Corpus, has_pairs: bool) -> None:
    """The training corpus must have the kind of input that was audited."""
    if corpus.columns.image:
        raise InputError("The training corpus holds images, and the artefacts are in texts.")
    if has_pairs != bool(corpus.columns.text_pair):
        audited = "pairs of texts" if has_pairs else "single texts"
        raise InputError(f"The run read {audited}, and so must the export. Check --text and --text-pair.")


def write_counterexamples(corpus: Corpus, remedy: Remedy, path: Path, mode: int) -> int:
    """Returns the number of rows."""
    layout = layout_like(corpus.files[0], path)
    return write_file(path, WRITERS[path.suffix.lower()], layout, _rows(corpus, remedy), mode)


def _rows(corpus: Corpus, remedy: Remedy) -> Iterator[Row]:
    insertions, count = _draw_insertions(remedy, random.Random(corpus.seed)), 0
    for number, source in enumerate(training_rows(corpus)):
        if number not in insertions:
            continue
        texts = source.texts
        for artefact in remedy.artefacts:
            texts = artefact.removed_from(texts)
        for occurrence in insertions[number]:
            if all(changed := with_phrases(texts, occurrence)):  # a text may have been nothing but an artefact
                count += 1
                yield new_row(source, changed, count, corpus.files[0])


def _draw_insertions(remedy: Remedy, generator: random.Random) -> dict[int, list[Occurrence]]:
    """By a row's number, what to put into each copy of it. A copy that only fills up its class gets nothing."""
    insertions = defaultdict[int, list[Occurrence]](list)
    found = remedy.census.occurrences
    occurrences = {each.name: found.get(each.name) or each.audited_occurrences() for each in remedy.artefacts}
    for classes, group in remedy.census.groups.items():
        wanted: list[Occurrence] = [[]] * remedy.filling[classes]
        for artefact, added in zip(remedy.artefacts, remedy.added, strict=True):
            wanted += generator.choices(occurrences[artefact.name], k=added[classes])
        for number, occurrence in zip(_draw_hosts(group, len(wanted), generator), wanted, strict=True):
            insertions[number].append(occurrence)
    return insertions


def _draw_hosts(group: Group, count: int, generator: random.Random) -> list[int]:
    """The rows to copy, each as rarely as can be.

    A row that holds an artefact may owe its label to it, so such rows serve only where they are most of their class.
    """
    hosts = group.plain if len(group.plain) >= len(group.holders) else [*group.plain, *group.holders]
    drawn = list[int]()
    while len(drawn) < count:
        drawn += generator.sample(hosts, min(len(hosts), count - len(drawn)))
    return drawn
