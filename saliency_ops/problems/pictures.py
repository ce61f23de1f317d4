"""Image files, opened as a viewer shows them, or refused with the cause."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from saliency_ops.basics.errors import InputError, first_line

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff")
MOST_PIXELS, MOST_BYTES = 80_000_000, 128 << 20  # so that one image cannot use up a worker's memory
BACKGROUND, UNLABELLED, FOREGROUND = 0, 128, 255  # a mask's levels
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF")  # not all of Pillow's: EPS would start Ghostscript
_SHAPE_TOLERANCE = 0.05  # a mask may be a resized copy, whose aspect ratio is a little off from rounding
# A mask's grey level is read as the nearest of the three.
_BACKGROUND_BELOW, _FOREGROUND_FROM = 64, 192
_JPEG_NOISE = 32  # levels by which the channels of a grey pixel may differ

Picture = Image.Image | bytes | str | os.PathLike[str]


def read_file(path: Path, noun: str = "image") -> bytes:
    """A file's bytes, once its header shows an image that is within the limits."""
    try:
        if not path.is_file():
            raise InputError(f"the {noun} file does not exist")
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size, MOST_BYTES + 1))
    except OSError as error:
        raise InputError(f"the {noun} file cannot be read: {error.strerror}") from error
    return check_header(data, noun)


def check_header(data: bytes, noun: str = "image") -> bytes:
    if len(data) > MOST_BYTES:
        raise InputError(f"the {noun} file is larger than {MOST_BYTES >> 20} MiB")
    with _opened(data, noun):
        return data


def open_image(picture: Picture) -> Image.Image:
    """The image turned upright, in RGB, and on white where it is transparent."""
    with _opened(picture, "image") as opened:
        image = _in_eight_bits(ImageOps.exif_transpose(opened))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")


def open_mask(picture: Picture, size: tuple[int, int]) -> Image.Image:
    """A mask resized to its image's size, in which every pixel is BACKGROUND, UNLABELLED or FOREGROUND."""
    with _opened(picture, "mask") as opened:
        mask = ImageOps.exif_transpose(opened)
        if abs(mask.width * size[1] / (mask.height * size[0]) - 1) > _SHAPE_TOLERANCE:
            raise InputError(f"the mask has another shape than its image ({mask.size} against {size})")
        levels = _mask_levels(mask)
    if levels.max() < _BACKGROUND_BELOW:  # class numbers
        sides = [levels == 0, levels > 0]
    else:
        sides = [levels < _BACKGROUND_BELOW, levels >= _FOREGROUND_FROM]
    kinds = np.select(sides, [BACKGROUND, FOREGROUND], UNLABELLED)
    return Image.fromarray(kinds.astype(np.uint8)).resize(size, Image.Resampling.NEAREST)


def _mask_levels(mask: Image.Image) -> NDArray[Any]:
    """Grey levels or class numbers, from whichever of the palette, the transparency and the colours holds the mask."""
    if mask.mode in ("L", "I", "I;16"):
        return np.asarray(mask)
    channels = np.asarray(mask.convert("RGBA"))
    colours, opacity = channels[..., :3], channels[..., 3]
    brightest, is_coloured = colours.max(-1), np.ptp(colours, axis=-1).max() > _JPEG_NOISE
    if mask.mode == "P" and (is_coloured or not np.isin(brightest, (BACKGROUND, UNLABELLED, FOREGROUND)).all()):
        indexes = np.asarray(mask)
        return np.select([indexes == 0, indexes == 255], [BACKGROUND, UNLABELLED], FOREGROUND)
    if opacity.min() < opacity.max():
        return opacity
    if not is_coloured:
        return np.asarray(brightest)
    if brightest.min() >= _BACKGROUND_BELOW:
        raise InputError("the mask is in colour, with no black for the background")
    return np.where(brightest < _BACKGROUND_BELOW, BACKGROUND, FOREGROUND)


@contextmanager
def _opened(picture: Picture, noun: str) -> Iterator[Image.Image]:
    if isinstance(picture, str | os.PathLike):
        picture = read_file(Path(picture).expanduser(), noun)
    enormous = f"the {noun} has more than {MOST_PIXELS:,} pixels"
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(picture), formats=_FORMATS) if isinstance(picture, bytes) else picture
            if image.width * image.height > MOST_PIXELS:
                raise InputError(enormous)
            if not image.width * image.height:
                raise InputError(f"the {noun} has no pixels")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(enormous) from error
    except UnidentifiedImageError as error:
        raise InputError(f"the {noun} is damaged, or is none of {', '.join(_FORMATS)}") from error
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise InputError(f"the {noun} is damaged ({first_line(error)})") from error


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Scale 16-bit and floating-point grey levels to 8 bits. Pillow would clip them, which leaves a white image."""
    if not image.mode.startswith(("I", "F")):
        return image
    levels = np.nan_to_num(np.asarray(image, np.float32))
    white = 65535 if image.mode.startswith("I;16") else next((each for each in (1, 255) if levels.max() <= each), 65535)
    return Image.fromarray((levels * (255 / white)).round().clip(0, 255).astype(np.uint8))
