import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from saliency_ops import InputError
from saliency_ops.problems.pictures import open_image, open_mask
from support.architectures import picture


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def flat(mode, colour):
    return Image.new(mode, (4, 4), colour)


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        (encoded(flat("L", 90)), (90, 90, 90)),
        (encoded(flat("I;16", 90 * 257)), (90, 90, 90)),
        (encoded(flat("1", 1)), (255, 255, 255)),
        (encoded(flat("CMYK", (0, 255, 255, 0)), "JPEG"), (255, 0, 0)),
        (encoded(flat("RGBA", (0, 0, 255, 0))), (255, 255, 255)),
        (encoded(flat("RGBA", (0, 0, 255, 51))), (204, 204, 255)),
        (encoded(flat("LA", (0, 0))), (255, 255, 255)),
        (encoded(flat("P", 0), "GIF", transparency=0), (255, 255, 255)),
    ],
    ids=["grey", "16-bit", "1-bit", "CMYK", "clear", "translucent", "clear grey", "clear palette"],
)
def test_an_image_has_the_colours_that_a_viewer_shows(data, colour):
    assert open_image(data).getpixel((1, 1)) == pytest.approx(colour, abs=2)


def test_a_photo_is_turned_as_its_exif_says():
    upright, exif = picture(0), Image.Exif()
    exif[0x0112] = 6  # turn it a quarter clockwise to view it
    assert open_image(encoded(upright.rotate(90, expand=True), exif=exif)).tobytes() == upright.tobytes()


def claiming(side):
    data = encoded(flat("L", 0))
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is damaged, or is none of JPEG"),
        (encoded(picture(0), "EPS"), "is damaged, or is none of JPEG"),
        (encoded(picture(0, (200, 200)), "JPEG")[:5000], r"is damaged \(.*truncated"),
        (claiming(9000), "more than 80,000,000 pixels"),
        (claiming(100_000), "more than 80,000,000 pixels"),
    ],
    ids=["empty", "PostScript", "truncated", "enormous", "beyond Pillow's limit"],
)
def test_a_damaged_or_enormous_image_is_refused_with_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        open_image(data)


def palette(indexes):
    image = Image.fromarray(np.uint8([indexes])).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0, *[0, 128, 0] * 253, 224, 224, 192])
    return image


@pytest.mark.parametrize(
    ("mask", "levels"),
    [
        (Image.fromarray(np.uint8([[3, 128, 250]])), [0, 128, 255]),
        (Image.fromarray(np.uint8([[0, 1, 7]])), [0, 255, 255]),
        (Image.fromarray(np.array([[False, True, True]])), [0, 255, 255]),
        (palette([0, 255, 1]), [0, 128, 255]),
        (Image.fromarray(np.uint8([[[0, 0, 0], [255, 0, 0], [0, 0, 128]]])), [0, 255, 255]),
        (Image.fromarray(np.uint8([[[255, 255, 255, 0], [0, 0, 0, 255], [9, 90, 9, 255]]])), [0, 255, 255]),
    ],
    ids=["grey levels", "class numbers", "1-bit", "palette with a border", "colours on black", "transparency"],
)
def test_a_mask_becomes_background_unlabelled_and_foreground(mask, levels):
    assert np.asarray(open_mask(encoded(mask), (3, 1))).tolist() == [levels]


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(InputError, match="another shape"):
        open_mask(encoded(flat("L", 0)), (8, 4))


def test_a_mask_in_colours_with_no_black_is_refused():
    with pytest.raises(InputError, match="no black for the background"):
        open_mask(encoded(flat("RGB", "red")), (4, 4))
