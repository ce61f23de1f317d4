"""The words that flip predictions when they are put into a text or taken out of it."""

from collections.abc import Iterator

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Content, clipped, tag
from saliency_ops.tasks.report.parts import Finding, Section, figure, listed, name, note, share, table, word_button
from saliency_ops.tasks.report.queries import Row

_MOST_WORDS, _MOST_ROWS, _IN_FINDING = 5, 60, 3
_LEAST_FLIPS = 0.1  # at the low end of the interval, for a finding: any word can tip a close prediction
_ADVICE = "The tool cannot know which cues are fair. List those that are with --accept WORD,..."


def shortcuts(context: Context) -> Section | None:
    if not context.has_words or not context.source.has("cues"):
        return None
    found = context.query("report/shortcuts", word_count=_MOST_WORDS, row_count=_MOST_ROWS)
    if not found.rows and not context.query("report/tried").rows[0]["word_count"]:
        return None
    has_labels = any(row["label_share"] is not None for row in found.rows)
    heads = ["word", "class", "documents", "flips when inserted", "flips when removed", *["so labelled"] * has_labels]
    rows = [list(_cells(context, row))[: len(heads)] for row in found.rows]
    caption = (
        "Words that the explanations nominated, tried on the model: put into documents of other classes, and taken out"
        " of this one's. Each share of flipped predictions has its 95% interval."
        + " The last column is how many of the word's documents have this label, and how far that is above the corpus."
        * has_labels
    )
    body = (
        [table(heads, rows), tag("p.advice", _ADVICE)] if rows else note("No word that was tried flipped a prediction.")
    )
    return Section("Shortcuts", [figure("Possible shortcuts", caption, body, found)], [_finding(context, found.rows)])


def _cells(context: Context, row: Row) -> Iterator[Content | int]:
    yield [_cue(context, row), [" ", tag("span.badge", "accepted")] * row["is_accepted"]]
    yield clipped(row["target"])
    yield row["doc_count"]
    yield _rate(row["flip_rate"], row["ci_low"], row["ci_high"], row["is_accepted"])
    yield _rate(row["removal_rate"], row["removal_ci_low"], row["removal_ci_high"], row["is_accepted"])
    if row["label_skew"] is None:
        yield ""
    else:
        yield tag(
            "span.estimate", f"{row['label_share']:.0%} ", tag("small", f"{row['label_skew'] * 100:+z.0f} points")
        )


def _cue(context: Context, row: Row) -> Content:
    buttons = (word_button(context, context.explainers[0], row["target"], word) for word in row["words"])
    return [[" + " * bool(index), button] for index, button in enumerate(buttons)]


def _rate(value: float | None, low: float, high: float, is_accepted: bool) -> Content:
    if value is None:
        return ""
    bar = tag("span.bar" + ".accepted" * is_accepted, style=f"--share:{value:.0%}")
    return tag("span.estimate", bar, f"{value:.0%} ", tag("small", f"{low * 100:.0f} to {high * 100:.0f}"))


def _finding(context: Context, rows: list[Row]) -> Finding:
    flipping = [row for row in rows if (row["ci_low"] or 0) >= _LEAST_FLIPS and not row["is_accepted"]]
    flipping.sort(key=lambda row: -row["ci_low"])
    if not flipping:
        besides = ", but for those that you accept," * any(row["is_accepted"] for row in rows)
        return Finding(f"No word that was tried{besides} clearly flips {_LEAST_FLIPS:.0%} of the predictions.")
    cues = (
        [_cue(context, row), f" turns {share(round(row['flip_rate'], 2))} to ", name(row["target"])]
        for row in flipping[:_IN_FINDING]
    )
    return Finding(["Put into documents of other classes, ", listed(cues), ". Only you can tell whether that is fair."])
