"""Each class's top words, as a cloud and as bars."""

from collections.abc import Iterator

from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Content, Html, clipped
from saliency_ops.tasks.report.parts import Finding, Section, figure, listed, name, note, panels, tabs, word_button
from saliency_ops.tasks.report.queries import Query
from saliency_ops.tasks.terminal import counted

_MOST_EXPLAINERS = 3
_IN_CLOUD, _IN_BARS, _IN_FINDING = 30, 12, 5
_MOST_FINDINGS = 4


def words(context: Context) -> Section | None:
    if not context.has_words:
        return None
    tops = {
        each: context.query("report/top_words", explainer=each, targets=context.targets, word_count=_IN_CLOUD)
        for each in context.explainers[:_MOST_EXPLAINERS]
    }
    findings = list(_findings(context, tops[context.explainers[0]]))
    figures = [tabs({explainer: _figure(context, explainer, top) for explainer, top in tops.items()})]
    if others := len(context.explainers) - len(tops):
        figures.append(note(f"The words of {counted(others, 'more explainer')} are in the view class_words."))
    return Section("Words", figures, findings)


def _figure(context: Context, explainer: str, top: Query) -> Html:
    caption = "A word's weight is the sum of its scores, times its IDF."
    if context.min_doc_count > 1:
        caption += f" Only words in at least {context.min_doc_count:,} documents of the class are shown."
    if context.hides_words:
        caption += " Pieces of contact details are left out; the SQL shows them."
    caption += " Click one to see where it mattered." * context.has_tokens
    if context.target_count > len(context.targets):
        caption += f" These are the {len(context.targets)} largest of {context.target_count:,} explained classes."
    body = panels((clipped(target), _charts(context, explainer, target, top)) for target in context.targets)
    return figure(f"Top words by {clipped(explainer)}", caption, body, top)


def _charts(context: Context, explainer: str, target: str, top: Query) -> Content:
    rows = [
        {
            "word": clipped(row["word"], 30),
            "weight": row["weight"],
            "doc_count": row["doc_count"],
            "mention": context.mention(explainer, target, row["word"]),
        }
        for row in top.where(target=target)
    ]
    if not rows:
        return note("No word that is common enough speaks for this class.")
    tips = charts.tooltip(word="word", weight="weight", doc_count="documents")
    bar = {
        "mark": {"type": "bar", "color": charts.FOR, "height": {"band": 0.75}},
        "encoding": {"x": charts.number("weight", "weight"), "tooltip": tips},
    }
    return [
        charts.chart("Word cloud", charts.cloud(rows)),
        charts.chart("Top words", charts.labelled_rows(rows[:_IN_BARS], "word", [bar])),
    ]


def _findings(context: Context, top: Query) -> Iterator[Finding]:
    """In a small corpus the words that count are rare, and those that are common enough to be named do not count."""
    leading = {each: [row for row in top.where(target=each) if row["rank"] <= _IN_CLOUD] for each in context.targets}
    targets = [target for target, rows in leading.items() if rows]
    for target in targets[:_MOST_FINDINGS]:
        rows = leading[target][:_IN_FINDING]
        buttons = listed(word_button(context, context.explainers[0], target, row["word"]) for row in rows)
        yield Finding(["For ", name(target), " the model relies most on ", buttons, "."])
    if others := len(targets[_MOST_FINDINGS:]):
        yield Finding(f"The words of {others} more class{'es' * (others > 1)} are below.")
    if not targets:
        least = counted(context.min_doc_count, "document")
        yield Finding(f"No class's leading words are in at least {least} of it. Audit more rows.", is_warning=True)
