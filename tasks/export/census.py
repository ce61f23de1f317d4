"""One pass over a training corpus: how many rows of each class hold each artefact, and how it is typed there."""

import random
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, MutableSequence, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.documents import OpenFile
from saliency_ops.tasks.corpus.gold import Labels, parse_number
from saliency_ops.tasks.corpus.label_reading import corpus_labels
from saliency_ops.tasks.corpus.records import Record
from saliency_ops.tasks.export.artefacts import Artefact, Occurrence, Texts
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store.manifest import RunFacts

_MOST_OCCURRENCES = 500  # of an artefact are kept, as a sample of its spellings and places


class TrainingRow(NamedTuple):
    file: OpenFile
    record: Record
    label: str | None  # as the file spells it; None also for a row that cannot be read
    texts: Texts


@dataclass
class Group:
    """The rows of one class. They are kept only as their numbers in the corpus, so that a large one fits in memory."""

    plain: MutableSequence[int] = field(default_factory=lambda: array("q"))  # those that hold no artefact
    holders: MutableSequence[int] = field(default_factory=lambda: array("q"))
    counts: Counter[str] = field(default_factory=Counter)  # of the holders, by artefact

    def __len__(self) -> int:
        return len(self.plain) + len(self.holders)


@dataclass(frozen=True)
class Census:
    # By class. In a multi-label corpus, by which of the artefacts' classes the rows have.
    groups: dict[tuple[str, ...], Group]
    occurrences: dict[str, list[Occurrence]]  # by artefact
    notices: list[str]


def training_rows(corpus: Corpus) -> Iterator[TrainingRow]:
    records = ((file, record) for file in corpus.sampled_files() for record in file.records())
    for file, record in islice(records, corpus.limit):
        document = file.document(record)
        texts = list(filter(None, [document.text, document.text_pair]))
        yield TrainingRow(file, record, None if document.reason else document.label, texts)


def take_census(corpus: Corpus, reading: Reading, run: RunFacts, artefacts: Sequence[Artefact]) -> Census:
    if run.head == "regression" and len(run.classes) > 2:
        raise InputError(
            "The labels of a regression with several outputs are not read, so they cannot be balanced. Put the artefact"
            " into copies of training rows with low and high values alike."
        )
    by_label, occurrences, row_count = defaultdict[str, Group](Group), defaultdict[str, list[Occurrence]](list), 0
    generator, seen = random.Random(reading.seed), Counter[str]()
    for number, row in enumerate(training_rows(corpus)):
        row_count += 1
        if row.label is None:
            continue
        found = {each.name: occurrence for each in artefacts if (occurrence := each.occurrence_in(row.texts))}
        group = by_label[row.label]
        (group.holders if found else group.plain).append(number)
        group.counts.update(found.keys())
        seen.update(found.keys())
        for name, occurrence in found.items():  # reservoir sampling
            if seen[name] <= _MOST_OCCURRENCES:
                occurrences[name].append(occurrence)
            elif (place := generator.randrange(seen[name])) < _MOST_OCCURRENCES:
                occurrences[name][place] = occurrence
    label_counts = {label: len(group) for label, group in by_label.items()}
    labels, notices = corpus_labels(corpus, reading, label_counts, run.head, run.classes)
    targets = {target for each in artefacts for target in (each.target, *each.other_targets)}
    groups = defaultdict[tuple[str, ...], Group](Group)
    for label, group in by_label.items():
        if (classes := _classes_of(label, labels, run)) is None:
            continue
        if run.head == "multi-label":
            classes = sorted(targets.intersection(classes))
        merged = groups[tuple(classes)]
        merged.plain.extend(group.plain)
        merged.holders.extend(group.holders)
        merged.counts.update(group.counts)
    if not groups:
        advice = " ".join(notices) or "Name their column with --label."
        raise InputError(
            f"No row of the training corpus has a text and one of the model's classes as its label. {advice}"
        )
    if unused := row_count - sum(map(len, groups.values())):
        notices.append(f"Leaving out {counted(unused, 'row')} with no text or no label; `saliency inspect` says why.")
    in_order = sorted(groups, key=lambda classes: list(map(run.classes.index, classes)))
    return Census({classes: groups[classes] for classes in in_order}, dict(occurrences), notices)


def _classes_of(label: str, labels: Labels, run: RunFacts) -> list[str] | None:
    if labels.form != "number":
        return None if labels.form == "none" else labels.classes_of(label)
    low, high = run.classes
    return None if (value := parse_number(label)) is None else [high if value >= run.thresholds[high] else low]
