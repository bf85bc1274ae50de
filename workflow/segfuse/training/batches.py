"""Augmented batches. Each depends only on the seed and the step, however it is scheduled."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.training.recipe import Recipe

type Pixels = NDArray[np.uint8]
PADDING_GREY = 116


class Batches:
    """Epochs run on into each other, so every batch is full."""

    def __init__(self, frames: Sequence[Frame], source: LabelSource, recipe: Recipe):
        self.frames = sorted(frames, key=lambda frame: frame.digest)  # names must not matter
        self.source = source
        self.recipe = recipe
        self.height, self.width = np.max([frame.shape for frame in frames], 0).clip(max=recipe.crop)

    def __len__(self) -> int:
        return ceil(self.recipe.epochs * len(self.frames) / self.recipe.batch)

    def __getitem__(self, step: int) -> tuple[Pixels, Labels]:
        """Images (N, H, W, 3) and their labels (N, H, W)."""
        size = self.recipe.batch
        images, labels = zip(*map(self._sample, range(step * size, (step + 1) * size)), strict=True)
        return np.stack(images), np.stack(labels)

    def _sample(self, position: int) -> tuple[Pixels, Labels]:
        epoch, place = divmod(position, len(self.frames))
        frame = self.frames[_shuffled(len(self.frames), self.recipe.seed, epoch)[place]]
        random = np.random.default_rng([self.recipe.seed, epoch, 1 + place])
        image, labels = self._crop(frame, random)
        image = _jitter(image, self.recipe.colour_jitter, random)
        if random.random() < 0.5:
            image, labels = image[:, ::-1], labels[:, ::-1]
        padding = [(0, self.height - labels.shape[0]), (0, self.width - labels.shape[1])]
        return (
            np.pad(image, [*padding, (0, 0)], constant_values=PADDING_GREY),
            np.pad(labels, padding, constant_values=UNLABELLED),
        )

    def _crop(self, frame: Frame, random: np.random.Generator) -> tuple[Pixels, Labels]:
        """A random window at a random zoom. It is smaller than the crop if the image is."""
        image, labels = frame.read(), Image.fromarray(self.source.labels(frame))
        # Resampling smooths away fine grain, so half of the samples keep the pixels as they are.
        zoom = random.choice([1.0, random.uniform(min(self.recipe.zoom), max(self.recipe.zoom))])
        window = np.minimum(image.size, np.array([self.width, self.height]) / zoom)
        corner = np.floor(random.random(2) * (image.size - window))
        (left, top), (right, bottom) = corner, np.minimum(corner + window, image.size)
        width, height = (window * zoom).round().clip(min=1).astype(int)
        size, box = (width, height), (left, top, right, bottom)
        return (
            np.asarray(image.resize(size, Image.Resampling.BILINEAR, box)),
            np.asarray(labels.resize(size, Image.Resampling.NEAREST, box)),
        )


@lru_cache(maxsize=4)
def _shuffled(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)


def _jitter(image: Pixels, strength: float, random: np.random.Generator) -> Pixels:
    """Random brightness, contrast, saturation and white balance, as one colour matrix."""
    brightness, contrast, saturation = 1 + strength * random.uniform(-1, 1, 3)
    gains = brightness * (1 + strength / 2 * random.uniform(-1, 1, (3, 1)))
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    matrix = gains * np.column_stack([mixing, np.full(3, 128 * (1 - contrast))])
    return np.asarray(Image.fromarray(image).convert("RGB", tuple(matrix.ravel())))
