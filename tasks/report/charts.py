"""Vega-Lite and Vega specifications. Text goes in as data, never into an expression."""

import json
from collections.abc import Sequence
from typing import Any

from saliency_ops.sql import Row
from saliency_ops.tasks.report.library import asset
from saliency_ops.tasks.report.text import clipped

Spec = dict[str, Any]

# Okabe and Ito's colours, which stay distinct under colour blindness. Orange speaks for a class and blue against it.
FOR, GREY = "#e69f00", "#7b8494"
SERIES = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MOST_LINES = len(SERIES)
INK, PAPER = "var(--ink)", "var(--paper)"  # these follow the page's theme


def data(rows: Sequence[Row]) -> Spec:
    def short(value: object) -> object:
        if isinstance(value, float):
            return float(f"{value:.4g}")
        return clipped(value) if isinstance(value, str) else value

    return {"values": [{column: short(value) for column, value in row.items()} for row in rows]}


def number(field: str, title: str | None = None, **more: object) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def tooltip(**titles: str) -> list[Spec]:
    return [{"field": field, "title": title} for field, title in titles.items()]


def lines(rows: Sequence[Row], series: str, names: Sequence[str], x: Spec, y: Spec, has_dots: bool = False) -> Spec:
    """One line for each name. `random` is grey and dashed."""

    def by_name(styles: Sequence[object]) -> Spec:
        return {"field": series, "scale": {"domain": list(map(clipped, names)), "range": styles}, "legend": None}

    tips = [{"field": series}, *({"field": axis["field"], "title": axis["title"] or axis["field"]} for axis in (x, y))]
    dashes = [[5, 4] if colour == GREY else [1, 0] for colour in colours(names)]
    layers: list[Spec] = [{"mark": "line", "encoding": {"strokeDash": by_name(dashes)}}]
    if has_dots:
        layers.append({"mark": {"type": "circle", "size": 30, "opacity": 1}})
    layers.append({"mark": {"type": "circle", "size": 160, "opacity": 0}, "encoding": {"tooltip": tips}})
    encoding = {"x": x, "y": y, "color": by_name(colours(names))}
    return {"data": data(rows), "height": 220, "encoding": encoding, "layer": layers}


def in_ink(spec: Spec) -> Spec:
    """A chart of lines in the colour of the text, for a figure that belongs to no class."""
    return spec | {"encoding": spec["encoding"] | {"color": {"value": INK}}}


def labelled_rows(rows: Sequence[Row], label: str, layers: Sequence[Spec], step: int = 21) -> Spec:
    """A row for each datum, in order. The labels are marks and not an axis, so that they can be clicked."""
    text = {"type": "text", "align": "right", "dx": -7, "limit": {"expr": "min(260, room * 0.52)"}, "fontSize": 13}
    return {
        "data": data([row | {"line": index} for index, row in enumerate(rows)]),
        "height": step * len(rows),
        "encoding": {"y": {"field": "line", "type": "ordinal", "axis": None}},
        "layer": [*layers, {"mark": text, "encoding": {"x": {"value": 0}, "text": {"field": label}}}],
    }


def intervals(rows: Sequence[Row], label: str, x: Spec) -> Spec:
    """A dot with its interval in each row. Rows that are `is_reference` are grey, and a line runs through them."""
    colour = {"condition": {"test": "datum.is_reference", "value": GREY}, "value": SERIES[1]}
    tips = tooltip(**{label: label, x["field"]: "value"}, ci_low="from", ci_high="to", doc_count="documents")
    reference = {
        "mark": {"type": "rule", "strokeDash": [4, 4], "color": GREY},
        "transform": [{"filter": "datum.is_reference"}],
        "encoding": {"x": x, "y": None},
    }
    whisker = {"x": x | {"field": "ci_low"}, "x2": {"field": "ci_high"}, "color": colour}
    layers: list[Spec] = [
        {"mark": {"type": "rule", "strokeWidth": 2}, "encoding": whisker},
        {"mark": {"type": "circle", "size": 80, "opacity": 1}, "encoding": {"x": x, "color": colour, "tooltip": tips}},
    ]
    has_reference = any(row.get("is_reference") for row in rows)
    return labelled_rows(rows, label, [reference, *layers] if has_reference else layers, step=24)


def heat_map(rows: Sequence[Row], x: Spec, y: Spec, tips: list[Spec], height: int) -> Spec:
    """A cell for each row, orange where its `score` is above zero and blue where it is below."""
    largest = max(abs(row["score"]) for row in rows) or 1
    scale = {"domain": [-largest, 0, largest], "range": ["#0072b2", "#f7f7f5", "#d97b00"], "interpolate": "lab"}
    key = {"orient": "bottom", "gradientLength": 150, "gradientThickness": 8, "format": ".2~g", "tickCount": 3}
    encoding = {"x": x, "y": y, "color": number("score", scale=scale, legend=key), "tooltip": tips}
    return {"data": data(rows), "height": height, "mark": "rect", "encoding": encoding}


def cloud(rows: Sequence[Row]) -> Spec:
    """Vega's word cloud, of rows with a `word` and a `weight`, heaviest first."""
    largest = rows[0]["weight"]
    sized = [row | {"size": (row["weight"] / largest) ** 0.6} for row in rows]  # the power keeps light words legible
    words = json.loads(asset("cloud.json"))
    return {"height": 60 + 5 * len(rows), "data": [{"name": "words", **data(sized)}], "marks": [words]}


def colours(names: Sequence[str]) -> list[str]:
    return [
        GREY if each.partition(":")[0] == "random" else SERIES[index % len(SERIES)] for index, each in enumerate(names)
    ]
