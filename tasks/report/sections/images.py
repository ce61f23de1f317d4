"""A few images under each explainer's heat map, and where in the frame each class is read."""

import base64
import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from saliency_ops.overlays import overlay
from saliency_ops.pictures import open_image
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped, tag
from saliency_ops.tasks.report.parts import Section, figure, panels
from saliency_ops.tasks.report.passages import headings
from saliency_ops.tasks.report.queries import Row
from saliency_ops.tasks.report.sections.examples import MOST_EXPLAINERS, card
from saliency_ops.tasks.terminal import counted

_SIDE = 240  # pixels
_MOST_MAPS = 6


def images(context: Context) -> Section | None:
    if not context.run["has_images"] or not context.explainers:
        return None
    figures = [*([_overlays(context)] if context.has_examples else []), *_places(context)]
    return Section("Images", figures) if figures else None


def _overlays(context: Context) -> Html:
    explainers, rows = context.explainers[:MOST_EXPLAINERS], context.examples.distinct("row_index")
    patches, heads = context.query("report/patches", explainers=explainers, rows=rows), headings(context, rows)
    pictures = {
        row["row_index"]: _small(row["image_bytes"]) for row in context.query("report/pictures", rows=rows).rows
    }
    cards = []
    for row in context.examples.rows:
        picture, found = pictures[row["row_index"]], {"row_index": row["row_index"], "target": row["target"]}
        maps = {
            each: [_heat_map(picture, one) for one in patches.where(explainer=each, **found)] for each in explainers
        }
        cards.append(card(row, heads, {"image": [_embedded(picture, "The image")]} | maps))
    caption = (
        "Orange speaks for the class and blue against it. Each map has its own scale, and is stretched over the whole"
        f" image even if the model crops it.{context.sample_note}"
    )
    return figure("Explainers side by side", caption, tag("div.pictures", cards), context.examples, patches)


def _small(data: bytes) -> Image.Image:
    picture = open_image(data)
    width, height = (max(_SIDE // 3, round(side * _SIDE / max(picture.size))) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


def _heat_map(picture: Image.Image, patches: Row) -> Html:
    scores = np.array(patches["scores"], np.float32).reshape(-1, patches["column_count"])
    return _embedded(overlay(picture, scores).resize(picture.size), f"Heat map by {clipped(patches['explainer'])}")


def _embedded(picture: Image.Image, description: str) -> Html:
    picture.save(file := io.BytesIO(), "JPEG", quality=75, comment=b"")  # Pillow would copy the original's comment
    return tag("img", alt=description, src=f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}")


def _places(context: Context) -> Iterator[Html]:
    explainer = context.explainers[0]
    places = context.query("report/places", explainer=explainer, targets=context.targets[:_MOST_MAPS])
    drawn = []
    for target in places.distinct("target"):
        found = places.where(target=target)
        rows = [{"x": row["patch_column"], "y": row["patch_row"], "score": row["score"]} for row in found]
        encoding = {axis: {"field": axis, "type": "ordinal", "axis": None} for axis in "xy"} | {
            "color": charts.signed("score", rows),
            "tooltip": charts.tooltip(y="row", x="column", score="score"),
        }
        spec = {"data": charts.data(rows), "width": 220, "height": 220, "mark": "rect", "encoding": encoding}
        title = f"{clipped(target)}, {counted(found[0]['doc_count'], 'image')}"
        drawn.append((title, charts.chart("Mean score by patch", spec)))
    caption = f"Each patch's mean score, by {clipped(explainer)}. A class that is read off one corner shows here."
    if drawn:
        yield figure("Where each class is read", caption, panels(drawn), places)
