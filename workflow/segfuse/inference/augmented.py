"""One batch through a network, at each scale and flip of its procedure."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from segfuse.errors import SegfuseError
from segfuse.inference.model import Model
from segfuse.inference.outputs import are_probabilities, class_maps
from segfuse.networks.procedure import Size

USUAL_STRIDE = 32


class NetworkFailure(Exception):
    """The network raised an error on a batch. A smaller one may do."""


class View(NamedTuple):
    pixels: Tensor
    """RGB (..., H, W, 3) uint8."""
    size: Size
    """What the network gets. The pixels have that size already, unless the filter is `linear`."""


class Augmented:
    def __init__(self, model: Model, classes: int, half: bool):
        self.model, self.procedure, self.classes, self.half = model, model.procedure, classes, half
        constants = torch.tensor([self.procedure.mean, self.procedure.std], device=model.device)
        self._mean, self._std = constants * (255 / self.procedure.pixel_range)
        self._padded_shapes: set[tuple[int, ...]] = set()

    def softmax(self, views: Sequence[View], size: Size) -> Tensor:
        """(N, classes, height, width), given the same N images at each scale."""
        total, flips = None, [False, True] if self.procedure.flip else [False]
        for view in views:
            images = self._normalise(view)
            for flip in flips:
                maps, are_logits = self._maps(images.flip(3) if flip else images)
                maps = self._resize(maps.flip(3) if flip else maps, size)
                total = maps if total is None else total + maps
        assert total is not None
        if not are_logits:
            return total / total.sum(1, keepdim=True).clamp_(min=torch.finfo().tiny)
        count = len(views) * len(flips)
        return (total if count == 1 else total.div_(count)).softmax(1)

    def _normalise(self, view: View) -> Tensor:
        pixels = view.pixels.to(self.model.device)
        pixels = pixels.flip(3) if self.procedure.channels == "bgr" else pixels
        return self._resize((pixels - self._mean).div_(self._std).permute(0, 3, 1, 2), view.size)

    def _maps(self, images: Tensor) -> tuple[Tensor, bool]:
        """Class maps that cover the images exactly, and whether they are logits."""
        count, _, height, width = images.shape
        padded, outputs = self._forward(images)
        maps = class_maps(outputs, self.procedure.output, self.classes)
        if len(maps) != len(padded):
            raise NetworkFailure(f"it returns {len(maps)} maps for {len(padded)} images")
        maps = maps[:count]
        are_logits = not (self.model.gives_scores or are_probabilities(maps))
        if are_logits and self.procedure.average == "probabilities":
            maps, are_logits = maps.softmax(1), False
        if padded.shape[2:] != images.shape[2:]:
            maps = self._resize(maps, Size(padded.shape[3], padded.shape[2]))[..., :height, :width]
        return maps, are_logits

    def _forward(self, images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Without a `stride`, images are padded only if the network fails on their own size."""
        count, _, height, width = images.shape
        strides = [USUAL_STRIDE] if (height, width) in self._padded_shapes else [1, USUAL_STRIDE]
        causes = []
        for stride in [self.procedure.stride] if self.procedure.stride else strides:
            spare = (self.model.fixed_batch or count) - count
            padding = [0, -width % stride, 0, -height % stride, 0, 0, 0, spare]
            padded = functional.pad(images, padding) if any(padding) else images
            try:
                outputs = self.model.forward(padded, self.half)
            except torch.OutOfMemoryError, SegfuseError:
                raise
            except Exception as error:  # the user's network may raise anything
                causes.append(f"{type(error).__name__}: {error}")
                continue
            if causes:
                self._padded_shapes.add((height, width))
            return padded, outputs
        raise NetworkFailure(causes[0])

    def _resize(self, maps: Tensor, size: Size) -> Tensor:
        shape, aligned = (size.height, size.width), self.procedure.align_corners
        if maps.shape[2:] == shape:
            return maps
        return functional.interpolate(maps, shape, mode="bilinear", align_corners=aligned)
