"""Accuracy and top words for each value of the kept columns."""

from collections.abc import Iterator

from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Content, Html, clipped, tag
from saliency_ops.tasks.report.parts import Finding, Section, figure, name, number, share, table, tabs
from saliency_ops.tasks.report.queries import Query, Row
from saliency_ops.tasks.terminal import counted

_MOST_COLUMNS, _MOST_SLICES, _MOST_CLASSES, _MOST_WORDS = 4, 12, 4, 5


def slices(context: Context) -> Section | None:
    columns = context.run["kept"][:_MOST_COLUMNS]
    found = {kept: context.query("report/slices", kept=kept, slice_count=_MOST_SLICES) for kept in columns}
    found = {kept: sizes for kept, sizes in found.items() if len(sizes.rows) > 1}
    if not found:
        return None
    figures = tabs({kept: _figure(context, kept, sizes) for kept, sizes in found.items()})
    return Section("Slices", [figures], [each for kept in found for each in _findings(context, kept, found[kept])])


def _figure(context: Context, kept: str, sizes: Query) -> Html:
    targets, queries = context.targets[:_MOST_CLASSES] * (context.has_words and context.has_tokens), [sizes]
    if targets:
        limits = {"slice_count": _MOST_SLICES, "word_count": _MOST_WORDS}
        queries.append(
            context.query("report/slice_words", kept=kept, explainer=context.explainers[0], targets=targets, **limits)
        )
    has_values = sizes.rows[0]["mean_value"] is not None
    heads = [
        clipped(kept),
        f"{context.noun}s",
        *["mean value"] * has_values,
        *(f"for {clipped(each)}" for each in targets),
    ]
    rows: list[list[Content | int]] = [
        [
            _label(row),
            row["doc_count"],
            *([number(f"{row['mean_value']:.4g}")] if has_values else []),
            *(_words(queries[-1].where(slice=row["slice"], target=target)) for target in targets),
        ]
        for row in sizes.rows
    ]
    total = sizes.rows[0]["slice_count"]
    caption = (
        f"The {len(rows)} largest of {total:,} values" if total > len(rows) else "The values"
    ) + f" that are in at least {counted(context.min_doc_count, context.noun)}."
    if targets:
        caption += f" The top words are by {clipped(context.explainers[0])}.{context.sample_note}"
    return figure(f"By {clipped(kept)}", caption, [_accuracies(context, sizes), table(heads, rows)], *queries)


def _accuracies(context: Context, sizes: Query) -> Content:
    rows = [row | {"slice": _label(row)} for row in sizes.rows if row["accuracy"] is not None]
    if not rows:
        return None
    whole = {"slice": "all", "accuracy": context.run["accuracy"], "doc_count": context.run["label_count"]}
    x = charts.number("accuracy", "accuracy, with its 95% interval", scale={"zero": False}, axis={"format": "%"})
    return charts.chart("Accuracy by slice", charts.intervals([*rows, whole | {"is_reference": True}], "slice", x))


def _words(rows: list[Row]) -> Content:
    return [[tag("span.term", clipped(word, 30)), " "] for row in rows for word in row["words"]]


def _label(row: Row) -> str:
    return clipped(row["slice"] or ("(none)" if row["slice"] is None else "(empty)"))


def _findings(context: Context, kept: str, sizes: Query) -> Iterator[Finding]:
    weak = [
        row for row in sizes.rows if row["accuracy"] is not None and row["ci_high"] < context.run["accuracy"] - 1e-9
    ]
    if row := min(weak, key=lambda row: row["accuracy"], default=None):
        rate = f"{share(row['accuracy'])} of {row['label_count']:,}, against {share(context.run['accuracy'])} overall"
        yield Finding(
            ["Where ", name(kept), " is ", name(_label(row)), f" the model is right on only {rate}."], is_warning=True
        )
