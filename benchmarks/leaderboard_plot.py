"""The leaderboard's plot: time against the hiding area, one panel a model."""

import vl_convert
from boards import BOARDS, OURS
from leaderboard_page import Standing

from saliency_ops.tasks.report.charts import GREY, SERIES

PANELS = ("sst2", "ag-news", "reviews")
_LINE = 0.033  # of the vertical axis, that a label takes


def plot(results: dict[str, list[Standing]]) -> bytes:
    panels = [_panel(name, results[name], results.get(f"{name}-others", [])) for name in PANELS]
    title = (
        "Lower is more faithful. Bars are paired 95% intervals; grey dots are the other explainers, on fewer documents."
    )
    heading = {"text": title, "orient": "bottom", "fontWeight": "normal", "anchor": "start"}
    return vl_convert.vegalite_to_png({"hconcat": panels, "title": heading}, scale=1.5, allowed_base_urls=[])


def _panel(name: str, named: list[Standing], others: list[Standing]) -> dict[str, object]:
    points, free = [], -1.0
    for row in named:
        if row.milliseconds is not None:
            figure = row.figures["hiding_auc"]
            y, half = figure.difference or 0, figure.half_interval or 0
            free = max(y, free + _LINE)
            points.append(
                {"name": row.explainer, "x": row.milliseconds, "y": y, "low": y - half, "high": y + half, "label": free}
            )
    rest = [{"x": row.milliseconds, "y": row.figures["hiding_auc"].difference} for row in others]
    x = {
        "field": "x",
        "type": "quantitative",
        "title": "milliseconds a document",
        "scale": {"type": "log", "domain": [10, 100_000]},
    }
    x["axis"] = {"values": [10, 100, 1000, 10_000, 100_000]}
    title = f"hiding area, less that of {OURS}"

    def layer(mark: dict[str, object], field: str, **more: object) -> dict[str, object]:
        y = {"field": field, "type": "quantitative", "title": title, "scale": {"domain": [-0.1, 0.7]}}
        colour = {"condition": {"test": f"indexof(datum.name, '{OURS}') == 0", "value": SERIES[0]}, "value": SERIES[1]}
        return {"mark": mark, "encoding": {"x": x, "y": y, **({} if "color" in mark else {"color": colour}), **more}}

    layers = [
        layer({"type": "circle", "color": GREY, "opacity": 0.5}, "y") | {"data": {"values": rest}},
        layer({"type": "rule"}, "low", y2={"field": "high"}),
        layer({"type": "circle", "size": 50, "opacity": 1}, "y"),
        layer({"type": "text", "align": "left", "dx": 8}, "label", text={"field": "name"}),
    ]
    return {"title": BOARDS[name].title, "width": 280, "height": 320, "data": {"values": points}, "layer": layers}
