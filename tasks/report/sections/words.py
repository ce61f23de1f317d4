"""Each class's top words, as a cloud and as bars."""

from saliency_ops.sql import Row
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.text import clipped

_MOST_EXPLAINERS = 3
_IN_CLOUD, _IN_BARS, _IN_SENTENCE = 30, 12, 5


def words(context: Context) -> Values | None:
    if not context.has_words:
        return None
    tops = {
        each: context.query("report/top_words", explainer=each, targets=context.targets, word_count=_IN_CLOUD)
        for each in context.explainers[:_MOST_EXPLAINERS]
    }
    specs = {
        (explainer, target): _charts(context, explainer, top.where(target=target))
        for explainer, top in tops.items()
        for target in context.targets
    }
    first = tops[context.explainers[0]]
    leading = {each: own[:_IN_SENTENCE] for each in context.targets if (own := first.where(target=each))}
    return {"tops": tops, "specs": specs, "leading": leading}


def _charts(context: Context, explainer: str, top: list[Row]) -> dict[str, charts.Spec]:
    rows = [
        {
            "word": clipped(row["word"], 30),
            "weight": row["weight"],
            "doc_count": row["doc_count"],
            "mention": context.mention(explainer, row["target"], row["word"]),
        }
        for row in top
    ]
    if not rows:
        return {}
    tips = charts.tooltip(word="word", weight="weight", doc_count="documents")
    bar = {
        "mark": {"type": "bar", "color": charts.FOR, "height": {"band": 0.75}},
        "encoding": {"x": charts.number("weight", "weight"), "tooltip": tips},
    }
    return {"Word cloud": charts.cloud(rows), "Top words": charts.labelled_rows(rows[:_IN_BARS], "word", [bar])}
