"""What the run stored by layer: the terms of a score, a sweep of the games, and how well each layer decodes."""

from collections.abc import Iterator

from saliency_ops.tasks.masking import MASK
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped
from saliency_ops.tasks.report.parts import Section, figure, panels
from saliency_ops.tasks.report.passages import headings
from saliency_ops.tasks.report.sections.faithfulness import direction

_MOST_MAPS, _MOST_WORDS, _MOST_METRICS = 2, 20, 4
_LAYER = charts.number("layer", "layer", axis={"tickMinStep": 1, "format": "d"}, scale={"nice": False})


def layers(context: Context) -> Section | None:
    figures = [*_terms(context), *_sweep(context), *_coherence(context)]
    return Section("Layers", figures) if figures else None


def _terms(context: Context) -> Iterator[Html]:
    if not context.has_examples:
        return
    chosen = sorted(context.examples.rows, key=lambda row: row["turn"])[:_MOST_MAPS]
    numbers = [row["row_index"] for row in chosen]
    terms = context.query("report/layer_terms", rows=numbers, word_count=_MOST_WORDS)
    if not terms.rows:
        return
    heads, drawn = headings(context, numbers), []
    for example in chosen:
        if not (found := terms.where(row_index=example["row_index"], target=example["target"])):
            continue
        # A place before the word keeps repeated words apart, and in their order.
        rows = [
            {
                "word": f"{row['place']:07}:{clipped(row['word'] or MASK, 30)}",
                "layer": row["layer"],
                "score": row["score"],
            }
            for row in found
        ]
        words = {"labelExpr": "slice(datum.label, 8)", "labelFontSize": 13, "labelLimit": 120}
        encoding = {
            "x": {"field": "layer", "type": "ordinal", "axis": {"labelAngle": 0, "labelOverlap": True}},
            "y": {"field": "word", "type": "ordinal", "title": None, "axis": words},
            "color": charts.signed("score", rows),
            "tooltip": charts.tooltip(layer="layer", score="score"),
        }
        height = 19 * len({row["place"] for row in found})
        spec = {"data": charts.data(rows), "height": height, "mark": "rect", "encoding": encoding}
        body = [heads[example["row_index"]], charts.chart("Scores by layer", spec)]
        drawn.append((f"For {clipped(example['target'])}", body))
    units = "patches" if context.run["has_images"] else "words"
    caption = f"What each layer adds to the scores of the strongest {units}, by {clipped(terms.rows[0]['explainer'])}."
    yield figure("Scores by layer", caption, panels(drawn), terms)


def _sweep(context: Context) -> Iterator[Html]:
    if sum("layer=" in each for each in context.metrics.distinct("explainer")) < 2:
        return
    sweep = context.query("report/layer_sweep")
    if not (families := sweep.distinct("family")[: len(charts.SERIES)]):
        return
    names, drawn = [*families, "random"], []
    for metric in sorted(sweep.distinct("metric"), key=lambda each: not each.endswith("ing_auc"))[:_MOST_METRICS]:
        rows = [row for row in sweep.where(metric=metric) if row["family"] in families]
        ends = [end(sweep.distinct("layer")) for end in (min, max)]
        for random in context.metrics.where(method="random", metric=metric)[:1]:
            rows += [{"family": "random", "layer": layer, "value": random["value"]} for layer in ends]
        y = charts.number("value", clipped(metric), scale={"zero": False})
        spec = charts.lines(rows, "family", names, _LAYER, y)
        band = {"y": y | {"field": "ci_low"}, "y2": {"field": "ci_high"}}
        spec["layer"].insert(0, {"mark": {"type": "area", "opacity": 0.12}, "encoding": band})
        drawn.append((direction(metric), charts.chart("Layer sweep", spec)))
    caption = "The same explainer at each layer, with its 95% interval. Layer 0 is the embeddings."
    yield figure("Layer sweep", caption, [charts.legend(names), panels(drawn)], sweep)


def _coherence(context: Context) -> Iterator[Html]:
    coherence = context.query("report/coherence")
    series = {"any token of the input": "coherence", "the token at its own position": "own_probability"}
    rows = [
        {"token": title, "layer": row["layer"], "value": row[column]}
        for title, column in series.items()
        for row in coherence.rows
    ]
    if rows:
        spec = charts.lines(rows, "token", list(series), _LAYER, charts.number("value", "probability"))
        caption = "The probability that the decoder reads a hidden state as a token of the input."
        body = [charts.legend(list(series)), charts.chart("Coherence", spec)]
        yield figure("How well each layer decodes", caption, body, coherence)
