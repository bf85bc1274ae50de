"""Augmented crops. Each depends only on the seed and its position, however it is scheduled."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

from segfuse.data.images import Frame
from segfuse.networks.procedure import Size
from segfuse.training.census import Census
from segfuse.training.recipe import Recipe

type Pixels = NDArray[np.uint8]
PADDING_GREY = 116
SMALLEST_CROP, LARGEST_CROP = 192, 512


class Window(NamedTuple):
    """A part of an image, which can be cut in the same way from any map of that image."""

    box: NDArray[np.float64]
    """Left, top, right and bottom, in the pixels of an image of the size `within`."""
    within: Size
    size: Size
    is_mirrored: bool
    padded: Size

    def cut(self, image: Image.Image, resample: Resampling, padding: int) -> Pixels:
        """From a map of any resolution."""
        left, top, right, bottom = self.box * np.tile(image.size, 2) / np.tile(self.within, 2)
        box = left, top, min(right, image.width), min(bottom, image.height)
        part = np.asarray(image.resize(self.size, resample, box))
        result = np.full((*self.padded[::-1], *part.shape[2:]), padding, np.uint8)
        result[: self.size.height, : self.size.width] = part[:, ::-1] if self.is_mirrored else part
        return result


class Crop(NamedTuple):
    frame: Frame
    window: Window
    image: Pixels


class Crops:
    """An endless row. Epochs run on into each other, so every batch is full."""

    def __init__(self, census: Census, recipe: Recipe):
        self.census, self.frames, self.recipe = census, census.frames, recipe
        self.size = _crop_size(np.array([self._size(frame) for frame in self.frames]), recipe)

    def __getitem__(self, position: int) -> Crop:
        recipe, (epoch, place) = self.recipe, divmod(position, len(self.frames))
        random = np.random.default_rng([recipe.seed, epoch, 1 + place])
        frame, spot = self.frames[_order(len(self.frames), recipe.seed, epoch)[place]], None
        if random.random() < recipe.rare_crops:
            frame, spot = self.census.rare_spot(random)
        window = self._window(self._size(frame), spot, random)
        image = frame.read().resize(window.within, Resampling.BICUBIC)
        part = window.cut(image, Resampling.BILINEAR, PADDING_GREY)
        return Crop(frame, window, _jitter(part, recipe.colour_jitter, random))

    def _size(self, frame: Frame) -> Size:
        return self.recipe.size or Size(*frame.shape[::-1])

    def _window(
        self, image: Size, spot: NDArray[np.float64] | None, random: np.random.Generator
    ) -> Window:
        """At a random zoom, around any spot. It is smaller than the crop if the image is."""
        # Resampling smooths away fine grain, so half of the samples keep the pixels as they are.
        zoom = random.choice([1.0, random.uniform(min(self.recipe.zoom), max(self.recipe.zoom))])
        extent = np.minimum(image, np.array(self.size) / zoom)
        if spot is None:
            corner = random.random(2) * (image - extent)
        else:
            corner = spot * image - extent * random.uniform(0.2, 0.8, 2)
        corner = np.floor(corner.clip(0, image - extent))
        size = Size(*(extent * zoom).round().clip(min=1).astype(int).tolist())
        is_mirrored = self.recipe.flip and random.random() < 0.5
        return Window(np.append(corner, corner + extent), image, size, is_mirrored, self.size)


def _crop_size(sizes: NDArray[np.int64], recipe: Recipe) -> Size:
    largest = sizes.max(axis=0)
    third = 32 * round(np.median(sizes.max(axis=1)) / 3 / 32)
    usual = np.clip(third, SMALLEST_CROP, LARGEST_CROP)
    wanted = largest if recipe.crop == "whole" else recipe.crop or usual
    return Size(*np.minimum(largest, wanted).tolist())


@lru_cache(maxsize=4)
def _order(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)


def _jitter(image: Pixels, strength: float, random: np.random.Generator) -> Pixels:
    """Random brightness, contrast, saturation and white balance, as one colour matrix."""
    brightness, contrast, saturation = 1 + strength * random.uniform(-1, 1, 3)
    gains = brightness * (1 + strength / 2 * random.uniform(-1, 1, (3, 1)))
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    matrix = gains * np.column_stack([mixing, np.full(3, 128 * (1 - contrast))])
    return np.asarray(Image.fromarray(image).convert("RGB", tuple(matrix.ravel())))
