"""What the run stored by layer: the terms of a score, a sweep of the games, and how well each layer decodes."""

from saliency_ops.sql import Row
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.passages import headings
from saliency_ops.tasks.report.text import clipped
from saliency_ops.tasks.sharing.masking import MASK

_MOST_MAPS, _MOST_WORDS, _MOST_METRICS = 2, 20, 4
_LAYER = charts.number("layer", "layer", axis={"tickMinStep": 1, "format": "d"}, scale={"nice": False})


def layers(context: Context) -> Values | None:
    figures = {"terms": _terms(context), "sweep": _sweep(context), "coherence": _coherence(context)}
    return figures if any(figures.values()) else None


def _terms(context: Context) -> Values | None:
    if not context.has_examples:
        return None
    chosen = sorted(context.examples.rows, key=lambda row: row["turn"])[:_MOST_MAPS]
    numbers = [row["row_index"] for row in chosen]
    terms = context.query("report/layer_terms", rows=numbers, word_count=_MOST_WORDS)
    if not terms.rows:
        return None
    documents = headings(context, numbers)
    examples = [
        each | {"document": documents[each["row_index"]], "spec": _terms_chart(found)}
        for each in chosen
        if (found := terms.where(row_index=each["row_index"], target=each["target"], entity=each["entity"]))
    ]
    return {"query": terms, "examples": examples}


def _terms_chart(terms: list[Row]) -> charts.Spec:
    # A word's place goes before it, to keep repeated words apart and in their order. The axis cuts it off again.
    rows = [
        {"word": f"{row['place']:07}:{clipped(row['word'] or MASK, 30)}", "layer": row["layer"], "score": row["score"]}
        for row in terms
    ]
    words = {"labelExpr": "slice(datum.label, 8)", "labelFontSize": 13, "labelLimit": 120}
    x = {"field": "layer", "type": "ordinal", "axis": {"labelAngle": 0, "labelOverlap": True}}
    y = {"field": "word", "type": "ordinal", "title": None, "axis": words}
    height = 19 * len({row["place"] for row in terms})
    return charts.heat_map(rows, x, y, charts.tooltip(layer="layer", score="score"), height)


def _sweep(context: Context) -> Values | None:
    if sum("layer=" in each for each in context.metrics.distinct("explainer")) < 2:
        return None
    sweep = context.query("report/layer_sweep")
    families = sweep.distinct("family")[: charts.MOST_LINES]
    names, specs = [*families, "random"], {}
    for metric in sorted(sweep.distinct("metric"), key=lambda each: not each.endswith("ing_auc"))[:_MOST_METRICS]:
        rows = [row for row in sweep.where(metric=metric) if row["family"] in families]
        ends = [end(sweep.distinct("layer")) for end in (min, max)]
        for random in context.metrics.where(method="random", metric=metric)[:1]:
            rows += [{"family": "random", "layer": layer, "value": random["value"]} for layer in ends]
        y = charts.number("value", clipped(metric), scale={"zero": False})
        specs[metric] = charts.lines(rows, "family", names, _LAYER, y)
        band = {"y": y | {"field": "ci_low"}, "y2": {"field": "ci_high"}}
        specs[metric]["layer"].insert(0, {"mark": {"type": "area", "opacity": 0.12}, "encoding": band})
    return {"query": sweep, "names": names, "specs": specs} if specs else None


def _coherence(context: Context) -> Values | None:
    coherence = context.query("report/coherence")
    series = {"any token of the input": "coherence", "the token at its own position": "own_probability"}
    rows = [
        {"token": title, "layer": row["layer"], "value": row[column]}
        for title, column in series.items()
        for row in coherence.rows
    ]
    spec = charts.lines(rows, "token", list(series), _LAYER, charts.number("value", "probability"))
    return {"query": coherence, "names": list(series), "spec": spec} if rows else None
