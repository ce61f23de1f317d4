"""A comparison as text."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TextIO

from duckdb import DuckDBPyConnection

from saliency_ops.tasks.compare.results import ChangedDocument, ClassDrift, Comparison, Side, WordChange
from saliency_ops.tasks.masking import MASK, masked, private_words
from saliency_ops.tasks.tables import Row, write_table
from saliency_ops.tasks.terminal import counted, printable

_MOST_ROWS = 20
_MOST_NAMED = 5
_TEXT_WIDTH = 60


def masked_words(views: DuckDBPyConnection, found: Comparison) -> Comparison:
    """The comparison with a mask in place of each word that is a piece of a contact detail."""
    named = {word.word for each in found.classes for word in each.rose + each.fell}
    private = private_words(views, named, found.baseline.run_ids + found.run.run_ids)

    def hide(words: list[WordChange]) -> list[WordChange]:
        return [replace(word, word=MASK) if word.word in private else word for word in words]

    return replace(found, classes=[replace(each, rose=hide(each.rose), fell=hide(each.fell)) for each in found.classes])


def headline(found: Comparison) -> str:
    """One sentence, fit for an alert. Pass the comparison through `masked_words` first."""
    if not found.has_drifted:
        return "No drift beyond sampling noise."
    words = sorted((word for each in found.classes for word in each.rose + each.fell), key=lambda w: -abs(w.change))
    targets = [each.target for each in found.classes if each.has_drifted]
    targets += [each.target for each in found.rates if each.has_drifted]
    what = f"Words: {_some([f'“{word.word}”' for word in words])}." if words else "The predicted rates changed."
    return f"Drift in {masked(_some(targets))}. {what}"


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
    same = ", the same as the baseline's" if found.is_same_corpus else ""
    lines = [f"Baseline  {_side(found.baseline)}", f"Run       {_side(found.run)}{same}", headline(found)]
    print(*map(printable, lines), sep="\n", file=out)
    rates = sorted(found.rates, key=lambda each: each.p_value)
    rate_rows = [
        (masked(r.target), f"{r.baseline_rate:.1%} → {r.rate:.1%}", *_verdict(r.p_value, r.has_drifted)) for r in rates
    ]
    _write_some(["class", "predicted for", "p", ""], rate_rows, out)
    classes = sorted(found.classes, key=lambda each: not each.has_drifted)
    _write_some(["explainer", "class", "documents", "drift", "least p of a word", ""], [*map(_class_row, classes)], out)
    for each in classes[:_MOST_ROWS]:
        if words := each.rose + each.fell:
            title = f"{masked(each.target)} by {each.explainer}: {counted(each.word_count, 'word')} changed"
            print(f"\n{printable(title)}", file=out)
            rows = [_word_row(word, found.is_same_corpus) for word in words]
            write_table(["word", "change", "frequency", "reliance", "why"], rows, out)
    if found.shared_count:
        shared = counted(found.shared_count, "shared document")
        print(f"\nThe prediction changed for {found.changed_count:,} of {shared}", file=out)
    if found.changed_documents:
        write_table(["doc_id", "from", "to", "text"], map(_document_row, found.changed_documents), out)


def _write_some(names: Row, rows: Sequence[Row], out: TextIO) -> None:
    if rows:
        print(file=out)
        write_table(names, rows[:_MOST_ROWS], out)
    if len(rows) > _MOST_ROWS:
        print(f"--format json has {len(rows) - _MOST_ROWS:,} more.", file=out)


def _side(side: Side) -> str:
    first, *rest = side.run_ids
    runs = f"{first}..{rest[-1]} ({len(side.run_ids):,} runs)" if rest else first
    return f"{runs}, {counted(side.doc_count, 'document')}"


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_MOST_NAMED]) + (" and more" if len(names) > _MOST_NAMED else "")


def _verdict(p_value: float, has_drifted: bool) -> tuple[str, str]:
    return f"{p_value:.2g}" if p_value >= 1e-6 else "<1e-06", "drifted" if has_drifted else ""


def _class_row(each: ClassDrift) -> Row:
    documents = f"{each.baseline_doc_count:,} → {each.doc_count:,}"
    return (
        each.explainer,
        masked(each.target),
        documents,
        _number(each.drift),
        *_verdict(each.p_value, each.has_drifted),
    )


def _word_row(word: WordChange, is_same_corpus: bool) -> Row:
    return (
        _cut(word.word),
        f"{word.change:+.4f}",
        f"{word.baseline_frequency:.2%} → {word.frequency:.2%}",
        f"{_number(word.baseline_reliance)} → {_number(word.reliance)}",
        reasons(word, is_same_corpus),
    )


def _document_row(document: ChangedDocument) -> Row:
    def prediction(name: str, probability: float | None) -> str:
        return _cut(masked(name or "(none)")) + ("" if probability is None else f" {probability:.2f}")

    return (
        _cut(masked(document.doc_id)),
        prediction(document.baseline_predicted, document.baseline_probability),
        prediction(document.predicted, document.probability),
        _cut(masked(document.text or "")),
    )


def _cut(text: str) -> str:
    return text if len(text) <= _TEXT_WIDTH else f"{text[: _TEXT_WIDTH - 1]}…"


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:z.3f}"
