"""Heat maps laid over an image, alone or side by side."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from saliency_ops.basics.arrays import Floats

# Orange speaks for the class and blue against it: the pair stays distinct under colour blindness.
FOR, AGAINST = (230, 159, 0), (86, 180, 233)
_LEAST_SIDE, _GAP, _CAPTION, _FONT_SIZE = 336, 8, 40, 14  # pixels
_BRIGHTEST_GREY = 140  # of 255: the picture is dimmed, so that the tint stands out
_TINT_ON_BLACK, _TINT_FROM_PICTURE = 0.7, 0.4  # the tint follows the picture's brightness, so that shapes show through
_GAMMA = 0.75  # below 1, so that middling scores are still seen


def overlay(picture: Image.Image, patches: Floats) -> Image.Image:
    """The picture, dimmed and grey where the (rows, columns) scores are zero, and tinted as far as they are not."""
    size = tuple(round(side * max(1, _LEAST_SIDE / min(picture.size))) for side in picture.size)
    grey = np.asarray(picture.convert("L").resize((size[0], size[1]), Image.Resampling.BICUBIC))[..., None] / 255
    scaled = Image.fromarray(patches / (np.abs(patches).max() or np.float32(1)))
    heat = np.asarray(scaled.resize((size[0], size[1]), Image.Resampling.BILINEAR))[..., None]
    tinted = np.where(heat > 0, FOR, AGAINST) * (_TINT_ON_BLACK + _TINT_FROM_PICTURE * grey)
    strength = np.abs(heat) ** _GAMMA
    return Image.fromarray((grey * _BRIGHTEST_GREY * (1 - strength) + tinted * strength).round().astype(np.uint8))


def side_by_side(rows: Sequence[Sequence[tuple[str, Image.Image]]]) -> Image.Image:
    """A sheet of captioned panels, each as large as the largest. A caption has up to two lines."""
    width, height = max(panel.size for row in rows for _, panel in row)
    across, down = width + _GAP, height + _CAPTION + _GAP
    sheet = Image.new("RGB", (max(map(len, rows)) * across + _GAP, len(rows) * down + _GAP), "white")
    for y, row in enumerate(rows):
        for x, (caption, panel) in enumerate(row):
            cell = Image.new("RGB", (width, height + _CAPTION), "white")
            ImageDraw.Draw(cell).text((0, 0), caption, "black", ImageFont.load_default(_FONT_SIZE))
            cell.paste(panel.resize((width, height), Image.Resampling.BICUBIC), (0, _CAPTION))
            sheet.paste(cell, (_GAP + x * across, _GAP + y * down))
    return sheet
