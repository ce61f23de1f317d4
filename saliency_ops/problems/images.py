"""An image as a grid of patches, after the model's own resizing and cropping."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn import functional

from saliency_ops.basics.arrays import Bools, Floats
from saliency_ops.problems.base import Example, Inputs, Removal


class Images(Inputs):
    def __init__(self, processor: Any, module: Any, readout: int | None) -> None:
        embeddings = module.base_model.embeddings
        patches = embeddings.patch_embeddings
        self._processor, self._readout = processor, readout
        self._mode = "L" if module.config.num_channels == 1 else "RGB"
        self._patch = tuple(patches.patch_size)
        self._grid = patches.image_size[0] // self._patch[0], patches.image_size[1] // self._patch[1]
        self.max_length = embeddings.position_embeddings.shape[1]
        self._specials = ["[CLS]", "[DIST]"][: self.max_length - patches.num_patches]
        ends = (processor(Image.new(self._mode, (8, 8), each))["pixel_values"][0] for each in ("black", "white"))
        # In float64: rounding the pixels to float32 alone moves Chefer's relevance by parts in a thousand.
        self._black, self._white = (np.asarray(each, np.float64) for each in ends)

    def probes(self) -> list[Any]:
        return [Image.radial_gradient("L"), Image.linear_gradient("L")]

    def encode(self, rows: Sequence[Image.Image]) -> list[Example]:
        content = np.arange(self.max_length) >= len(self._specials)
        return [
            Example({"pixel_values": self._pixels(image)}, content, self._readout, patch_grid=self._grid)
            for image in rows
        ]

    def _pixels(self, image: Image.Image) -> NDArray[np.float64]:
        return self._black + self._levels(image) / 255 * (self._white - self._black)

    def _levels(self, image: Image.Image, **changes: Any) -> NDArray[np.uint8]:
        resized = self._processor(image.convert(self._mode), do_rescale=False, do_normalize=False, **changes)
        return np.asarray(resized["pixel_values"][0], np.uint8)

    def aligned(self, mask: Image.Image) -> NDArray[np.uint8]:
        """(height, width) a grey image's levels, resized and cropped as the model's input is."""
        return np.asarray(self._levels(mask, resample=Image.Resampling.NEAREST)[0])

    def picture(self, example: Example) -> Image.Image:
        """What the model sees."""
        levels = (example.inputs["pixel_values"] - self._black) / (self._white - self._black)
        channels = np.broadcast_to(levels, (3, *levels.shape[1:])).transpose(1, 2, 0)
        return Image.fromarray((channels * 255).round().clip(0, 255).astype(np.uint8))

    def blackened(self, example: Example, pixels: Bools) -> Example:
        return replace(example, inputs={"pixel_values": np.where(pixels, self._black, example.inputs["pixel_values"])})

    def overwritten(self, example: Example, removed: Bools, removal: Removal) -> Mapping[str, NDArray[Any]]:
        if removal is Removal.HIDE:
            return example.inputs
        covered = np.kron(removed[example.content].reshape(self._grid), np.ones(self._patch, bool))
        margins = [(0, whole - part) for whole, part in zip(self._black.shape[1:], covered.shape, strict=True)]
        return self.blackened(example, np.pad(covered, margins)).inputs

    def tokens(self, example: Example) -> list[str]:
        return [*self._specials, *(f"r{row}c{column}" for row, column in np.ndindex(self._grid))]


def pixel_scores(example: Example, scores: Floats) -> Floats:
    """(height, width) the patches' scores, upsampled bilinearly and scaled to span 0 to 1. A flat map gives zeros."""
    assert example.patch_grid is not None
    patches = torch.from_numpy(scores[example.content]).view(1, 1, *example.patch_grid)
    size = example.inputs["pixel_values"].shape[1:]
    pixels: Floats = functional.interpolate(patches - patches.min(), size, mode="bilinear")[0, 0].numpy()
    return np.asarray((pixels - pixels.min()) / (np.ptp(pixels) or 1))
