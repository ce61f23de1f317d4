"""How many of their top tokens the classes share, and which."""

from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values

_LARGEST_K, _MOST_TOKENS = 100, 40


def overlap(context: Context) -> Values | None:
    if not context.has_words or context.target_count < 2:
        return None
    names, shared = context.explainers[: charts.MOST_LINES], None
    curves = context.query("report/overlap", explainers=names)
    x, y = charts.number("k", "k"), charts.number("overlap", "overlap", axis={"format": "%"}, scale={"domainMin": 0})
    spec = charts.lines(curves.rows, "explainer", names, x, y)
    if context.has_tokens:
        shared = context.query("report/shared_tokens", explainer=names[0], k=_LARGEST_K, token_count=_MOST_TOKENS)
    return {"names": names, "curves": curves, "spec": spec, "shared": shared, "largest_k": _LARGEST_K}
