"""How many of their top tokens the classes share, and which."""

from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped, tag
from saliency_ops.tasks.report.parts import Finding, Section, figure, note, share

_LARGEST_K, _QUOTED_K = 100, 20
_MOST_TOKENS = 40


def overlap(context: Context) -> Section | None:
    if not context.has_words or context.target_count < 2:
        return None
    names = context.explainers[: len(charts.SERIES)]
    curves = context.query("report/overlap", explainers=names)
    x, y = charts.number("k", "k"), charts.number("overlap", "overlap", axis={"format": "%"}, scale={"domainMin": 0})
    body = [charts.legend(names), charts.chart("Token overlap", charts.lines(curves.rows, "explainer", names, x, y))]
    caption = "The share of their top k tokens that two classes have in common. Lower means more distinct explanations."
    findings = [
        Finding(
            f"{'The two classes' if context.target_count == 2 else 'On average, two classes'} share"
            f" {share(row['overlap']) if row['overlap'] else 'none'} of their top {_QUOTED_K} tokens."
        )
        for row in curves.where(explainer=names[0], k=_QUOTED_K)
    ]
    figures = [figure("Token overlap against k", caption, body, curves)]
    return Section("Overlap", [*figures, _shared(context)] if context.has_tokens else figures, findings)


def _shared(context: Context) -> Html:
    explainer = context.explainers[0]
    shared = context.query("report/shared_tokens", explainer=explainer, k=_LARGEST_K, token_count=_MOST_TOKENS)
    items = [
        tag(
            "li",
            tag("span.term", clipped(row["token"], 30)),
            tag("small", f" {row['least_k']}"),
            title=", ".join(map(clipped, row["targets"])) + ", …" * (row["class_count"] > len(row["targets"])),
        )
        for row in shared.rows
    ]
    caption = f"By {clipped(explainer)}, each with the k from which two classes share it. Rare ones are left out."
    body = tag("ul.tokens", items) if items else note(f"No common token is in the top {_LARGEST_K} of two classes.")
    return figure("The shared tokens", caption, body, shared)
