"""Augmented crops. Each depends only on the seed and its position, however it is scheduled."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.images import Frame, by_content
from segfuse.networks.procedure import Size
from segfuse.training.census import Census, Spot
from segfuse.training.recipe import SHORTEST_SIDE, Recipe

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

    @property
    def is_inside(self) -> NDArray[np.bool_]:
        """False on the padding."""
        inside = np.zeros(self.padded[::-1], bool)
        inside[: self.size.height, : self.size.width] = True
        return inside


class Crop(NamedTuple):
    position: int
    frame: Frame
    window: Window
    image: Pixels


class Crops:
    """An endless row. Epochs run on into each other, so every batch is full.

    Images are first resized to `within`, if it is given. Each `stream` has draws of its own.
    """

    off_centre = 0.3
    """How far a spot may lie from the middle of its crop, as a share of the sides."""
    may_pad = True
    """If not, the zoom is raised until the image fills the crop."""

    def __init__(
        self, frames: Sequence[Frame], recipe: Recipe, within: Size | None, stream: int = 0
    ):
        self.frames, self.recipe = by_content(frames), recipe
        self._within, self._stream = within, stream
        self.size = crop_size(np.array([self.within(frame) for frame in self.frames]), recipe)

    def __getitem__(self, position: int) -> Crop:
        seed, (epoch, place) = self.recipe.seed, divmod(position, len(self.frames))
        random = np.random.default_rng([seed, epoch, 1 + place, self._stream])
        in_turn = self.frames[_order(len(self.frames), seed, epoch, self._stream)[place]]
        frame, window = self.choose(in_turn, random)
        image = frame.read().resize(window.within, Resampling.BICUBIC)
        part = window.cut(image, Resampling.BILINEAR, PADDING_GREY)
        return Crop(position, frame, window, _jitter(part, self.recipe.colour_jitter, random))

    def within(self, frame: Frame) -> Size:
        return self._within or Size(*frame.shape[::-1])

    def choose(self, in_turn: Frame, random: Generator) -> tuple[Frame, Window]:
        return in_turn, self.window(in_turn, None, random)

    def window(self, frame: Frame, spot: Spot | None, random: Generator) -> Window:
        """At a random zoom, around any spot. It is smaller than the crop if the image is."""
        recipe, image = self.recipe, self.within(frame)
        zoom = random.uniform(min(recipe.zoom), max(recipe.zoom))
        # Resampling smooths away fine grain, so half of the samples keep the pixels as they are.
        zoom = zoom if recipe.always_zoom else float(random.choice([1.0, zoom]))
        zoom = zoom if self.may_pad else max(zoom, *np.divide(self.size, image))
        extent = np.minimum(image, np.array(self.size) / zoom)
        if spot is None:
            corner = random.random(2) * (image - extent)
        else:
            place = random.uniform(0.5 - self.off_centre, 0.5 + self.off_centre, 2)
            corner = spot * image - extent * place
        corner = np.floor(corner.clip(0, image - extent))
        size = Size(*(extent * zoom).round().clip(min=1).astype(int).tolist())
        is_mirrored = recipe.flip and random.random() < 0.5
        return Window(np.append(corner, corner + extent), image, size, is_mirrored, self.size)


class LabelledCrops(Crops):
    """Some are placed on rare classes."""

    def __init__(self, census: Census, recipe: Recipe, within: Size | None, stream: int = 0):
        self.census = census
        super().__init__(census.frames, recipe, within, stream)

    def choose(self, in_turn: Frame, random: Generator) -> tuple[Frame, Window]:
        is_rare = random.random() < self.recipe.rare_crops
        frame, spot = self.census.rare_spot(random) if is_rare else (in_turn, None)
        return frame, self.window(frame, spot, random)

    def labels(self, frame: Frame, window: Window) -> Labels:
        return window.cut(self.whole_labels(frame), Resampling.NEAREST, UNLABELLED)

    def whole_labels(self, frame: Frame) -> Image.Image:
        labels = Image.fromarray(self.census.labels.labels(frame))
        return labels.resize(self.within(frame), Resampling.NEAREST)


def crop_size(sizes: NDArray[np.int64], recipe: Recipe) -> Size:
    largest = sizes.max(axis=0)
    third = 32 * round(np.median(sizes.max(axis=1)) / 3 / 32)
    usual = np.clip(third, SMALLEST_CROP, LARGEST_CROP)
    wanted = largest if recipe.crop == "whole" else recipe.crop or usual
    return Size(*np.minimum(largest, wanted).clip(min=SHORTEST_SIDE).tolist())


@lru_cache(maxsize=8)
def _order(count: int, seed: int, epoch: int, stream: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch, 0, stream]).permutation(count)


def _jitter(image: Pixels, strength: float, random: Generator) -> Pixels:
    """Random brightness, contrast, saturation and white balance, as one colour matrix."""
    brightness, contrast, saturation = 1 + strength * random.uniform(-1, 1, 3)
    gains = brightness * (1 + strength / 2 * random.uniform(-1, 1, (3, 1)))
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    matrix = gains * np.column_stack([mixing, np.full(3, 128 * (1 - contrast))])
    return np.asarray(Image.fromarray(image).convert("RGB", tuple(matrix.ravel())))
