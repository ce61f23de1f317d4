"""How a corpus's labels map to a model's classes, by what its files declare and what the user says."""

from collections.abc import Mapping, Sequence

from saliency_ops.basics.names import by_name
from saliency_ops.basics.spans import ENTITIES
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.gold import Labels, read_labels
from saliency_ops.tasks.corpus.labels import as_number, declared_classes, parse_label_map, split_label_map
from saliency_ops.tasks.settings import Reading


def corpus_labels(
    corpus: Corpus,
    reading: Reading,
    counts: Mapping[str, int],
    head: str,
    classes: Sequence[str],
    known: Mapping[str, str | None] = {},
) -> tuple[Labels, list[str]]:
    """How to read the labels, and notices. `counts` has the number of rows of each label, as the files spell it.

    `known` says what labels mean where neither the files nor the user do.
    """
    if head == ENTITIES:  # the map may also give the tags that numbers stand for, which the files were read by
        named = [
            f"{label}={name}" for label, name in split_label_map(reading.label_map).items() if as_number(label) is None
        ]
        return read_labels(counts, head, classes, parse_label_map(named, classes), is_guessed=not reading.label)
    given = {**known, **(declared_classes(corpus.class_names(), classes) or _flag_classes(reading.label, classes))}
    given |= parse_label_map(reading.label_map, classes)
    return read_labels(counts, head, classes, given, is_guessed=not reading.label)


def _flag_classes(columns: Sequence[str], classes: Sequence[str]) -> dict[str, str | None]:
    """In a column named after one of two classes, such as `spam`, 1 means that class, whatever its index."""
    if len(columns) != 1 or len(classes) != 2 or not (name := by_name(columns[0], classes)):
        return {}
    (other,) = set(classes) - {name}
    return {"1": name, "0": other}
