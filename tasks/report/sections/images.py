"""A few images under each explainer's heat map, and where in the frame each class is read."""

import base64
import io

import numpy as np
from PIL import Image

from saliency_ops.problems.pictures import open_image
from saliency_ops.rendering.overlays import overlay
from saliency_ops.sql import Row
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.passages import headings
from saliency_ops.tasks.report.sections.examples import MOST_EXPLAINERS

_SIDE = 240  # pixels
_MOST_MAPS = 6


def images(context: Context) -> Values | None:
    if not context.run["has_images"] or not context.explainers:
        return None
    places = context.query("report/places", explainer=context.explainers[0], targets=context.targets[:_MOST_MAPS])
    means = {target: _mean_chart(places.where(target=target)) for target in places.distinct("target")}
    if context.has_examples:
        return {"places": places, "means": means} | _overlays(context)
    return {"places": places, "means": means, "cards": []} if means else None


def _overlays(context: Context) -> Values:
    explainers, rows = context.explainers[:MOST_EXPLAINERS], context.examples.distinct("row_index")
    patches, documents = context.query("report/patches", explainers=explainers, rows=rows), headings(context, rows)
    files = {row["row_index"]: row["image_bytes"] for row in context.query("report/pictures", rows=rows).rows}
    cards = []
    for example in context.examples.rows:
        row, picture = example["row_index"], small(files[example["row_index"]])
        maps = {
            explainer: heat_map(picture, scores)
            for explainer in explainers
            for scores in patches.where(explainer=explainer, row_index=row, target=example["target"])
        }
        cards.append(example | {"document": documents[row], "picture": data_url(picture), "maps": maps})
    return {"patches": patches, "cards": cards}


def small(data: bytes) -> Image.Image:
    picture = open_image(data)
    width, height = (max(_SIDE // 3, round(side * _SIDE / max(picture.size))) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


def heat_map(picture: Image.Image, patches: Row) -> str:
    scores = np.array(patches["scores"], np.float32).reshape(-1, patches["column_count"])
    return data_url(overlay(picture, scores).resize(picture.size))


def data_url(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "JPEG", quality=75, comment=b"")  # Pillow would copy the original's comment
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _mean_chart(patches: list[Row]) -> charts.Spec:
    rows = [{"x": row["patch_column"], "y": row["patch_row"], "score": row["score"]} for row in patches]
    x, y = ({"field": axis, "type": "ordinal", "axis": None} for axis in "xy")
    return charts.heat_map(rows, x, y, charts.tooltip(y="row", x="column", score="score"), 220) | {"width": 220}
