"""The leaderboard's plot: time against the hiding area, one panel a model."""

import vl_convert

from benchmarks.quality.boards import BOARDS, OURS, Standing
from saliency_ops.tasks.report.charts import GREY, SERIES

PANELS = ("sst2", "ag-news")
_CAPTION = "Lower is more faithful. Bars are paired 95% intervals."
_OTHERS = " Grey dots are other explainers, on fewer documents."
_LINE = 0.034  # of the vertical axis, that a label takes
_TICKS = [10, 100, 1000, 10_000, 100_000]
_X = {"type": "quantitative", "title": "milliseconds a document", "axis": {"values": _TICKS}}
_X["scale"] = {"type": "log", "domain": [5, 500_000], "nice": False}
_Y = {"type": "quantitative", "title": f"hiding area, less that of {OURS}", "scale": {"domain": [-0.1, 0.7]}}
_COLOUR = {"condition": {"test": f"indexof(datum.name, '{OURS}') == 0", "value": SERIES[0]}, "value": SERIES[1]}


def plot(results: dict[str, list[Standing]]) -> bytes:
    panels = [_panel(name, results[name], _others(name, results)) for name in PANELS]
    caption = _CAPTION + _OTHERS if any(_others(name, results) for name in PANELS) else _CAPTION
    heading = {"text": caption, "orient": "bottom", "fontWeight": "normal", "anchor": "start"}
    return vl_convert.vegalite_to_png({"hconcat": panels, "title": heading}, scale=1.5, allowed_base_urls=[])


def _others(name: str, results: dict[str, list[Standing]]) -> list[Standing]:
    return results.get(f"{name}-others", [])


def _behind(row: Standing, rows: list[Standing]) -> float:
    (ours,) = (each for each in rows if each.explainer == OURS)
    return float(row.figures["hiding_auc"]["value"] - ours.figures["hiding_auc"]["value"])


def _panel(name: str, named: list[Standing], others: list[Standing]) -> dict[str, object]:
    rest = [
        {"x": row.milliseconds, "y": _behind(row, others)}
        for row in others
        if row.explainer != OURS and row.milliseconds
    ]
    layers = [
        _layer({"type": "circle", "color": GREY, "opacity": 0.5}, "x", "y") | {"data": {"values": rest}},
        _layer({"type": "rule", "strokeDash": [1, 2]}, "x", "y", x2="label_x", y2="label_y"),
        _layer({"type": "rule", "clip": True}, "x", "low", y2="high"),
        _layer({"type": "circle", "size": 50, "opacity": 1}, "x", "y"),
        _layer({"type": "text", "align": "left", "dx": 3}, "label_x", "label_y", text="name"),
    ]
    data = {"values": _points([row for row in named if row.milliseconds])}
    return {"title": BOARDS[name].title, "width": 380, "height": 320, "data": data, "layer": layers}


def _points(rows: list[Standing]) -> list[dict[str, object]]:
    """The labels of all but the costliest explainer stand in one column, a line apart at least."""
    column, free, points = 1.6 * sorted(row.milliseconds for row in rows)[-2], -1.0, []
    for row in rows:
        figure = row.figures["hiding_auc"]
        x, y, half = row.milliseconds, _behind(row, rows), figure.get("half_interval", 0)
        free = max(y, free + _LINE)
        label = {"name": row.explainer, "label_x": max(column, 1.3 * x), "label_y": free}
        points.append({"x": x, "y": y, "low": y - half, "high": y + half} | label)
    return points


def _layer(mark: dict[str, object], x: str, y: str, **fields: str) -> dict[str, object]:
    encoding = {"x": _X | {"field": x}, "y": _Y | {"field": y}} | {key: {"field": each} for key, each in fields.items()}
    return {"mark": mark, "encoding": encoding if "color" in mark else encoding | {"color": _COLOUR}}
