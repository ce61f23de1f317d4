"""A comparison as text."""

import json
from dataclasses import asdict, replace
from typing import TextIO

from duckdb import DuckDBPyConnection

from saliency_ops.tasks.compare.results import AccuracyChange, Comparison, WordChange
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.sharing.masking import MASK, masked, private_words
from saliency_ops.tasks.sharing.text_templates import render_text

_MOST_NAMED = 5


def masked_words(views: DuckDBPyConnection, found: Comparison) -> Comparison:
    """The comparison with a mask in place of each word that is a piece of a contact detail."""
    named = {word.word for each in found.classes for word in each.rose + each.fell}
    private = private_words(views, named, found.baseline.run_ids + found.run.run_ids)

    def hide(words: list[WordChange]) -> list[WordChange]:
        return [replace(word, word=MASK) if word.word in private else word for word in words]

    return replace(found, classes=[replace(each, rose=hide(each.rose), fell=hide(each.fell)) for each in found.classes])


def headline(found: Comparison) -> str:
    """A sentence or two, fit for an alert. Pass the comparison through `masked_words` first."""
    if not found.has_drifted:
        return "No drift beyond sampling noise."
    words = sorted((word for each in found.classes for word in each.rose + each.fell), key=lambda w: -abs(w.change))
    targets = [each.target for each in found.classes if each.has_drifted]
    targets += [each.target for each in found.rates if each.has_drifted]
    fall = [fall_of(found.accuracy)] if found.accuracy and found.accuracy.has_fallen else []
    what = f"Words: {_some([f'“{word.word}”' for word in words])}." if words else "The predicted rates changed."
    return " ".join([*fall, f"Drift in {masked(_some(targets))}. {what}"] if targets else fall)


def fall_of(found: AccuracyChange) -> str:
    return (
        f"Accuracy fell from {found.baseline_accuracy:.3f} to {found.accuracy:.3f},"
        f" on {counted(found.labelled_count, 'labelled document')}."
    )


def reasons(word: WordChange, is_same_corpus: bool) -> str:
    before, after = word.baseline_reliance or 0, word.reliance or 0
    is_commoner = word.frequency > word.baseline_frequency
    said = {
        "frequency": "more frequent" if is_commoner else "less frequent",
        "prediction": f"the model moves its documents {'into' if is_commoner else 'out of'} the class",
    }
    has_grown = word.change > 0 if is_same_corpus else after > before
    if before + after >= 0:
        said["reliance"] = "the model leans on it " + ("more" if has_grown else "less")
    else:
        said["reliance"] = f"it counts {'less' if has_grown else 'more'} against the class"
    return "; ".join(said[cause] for cause in word.causes)


def write_json(found: Comparison, out: TextIO) -> None:
    print(json.dumps(asdict(found), indent=1, allow_nan=False), file=out)


def write_text(found: Comparison, out: TextIO) -> None:
    out.write(render_text("comparison", found=found, headline=headline(found), reasons=reasons))


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_MOST_NAMED]) + (" and more" if len(names) > _MOST_NAMED else "")
