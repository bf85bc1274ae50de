"""From image files to softmax maps, in batches, with reading and resizing on other threads."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.inference.augmented import Augmented, NetworkFailure, View
from segfuse.inference.model import Model
from segfuse.inference.tiles import Tile, tiles
from segfuse.networks.procedure import Size
from segfuse.parallel import parallel_map

# A CPU gains nothing from a batch that outgrows its caches.
PIXELS_PER_BATCH = {"cpu": 2**17, "cuda": 2**23}
FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}

log = logging.getLogger(__name__)


class Piece(NamedTuple):
    frame: Frame
    tile: Tile
    size: Size
    views: list[View]


class Result(NamedTuple):
    frame: Frame
    tile: Tile
    softmax: Tensor
    """(C, h, w) float32 for the kept part of the tile, on the network's device."""


class Runner:
    def __init__(self, model: Model, classes: int, half: bool = False):
        self.model, self.procedure = model, model.procedure
        self._network = Augmented(model, classes, half)
        self._batch = model.fixed_batch or model.procedure.batch

    @torch.inference_mode()
    def run(self, frames: Sequence[Frame]) -> Iterator[Result]:
        """A result for each tile of each frame, in order."""
        images = parallel_map(Frame.read, frames)
        crops = (
            (frame, tile, image)
            for frame, image in zip(frames, images, strict=True)
            for tile in tiles(Size(*image.size), self.procedure)
        )
        pieces = parallel_map(lambda crop: self._prepare(*crop), crops)
        for _, alike in groupby(pieces, key=lambda piece: piece.size):
            yield from self._in_batches(alike)

    def _prepare(self, frame: Frame, tile: Tile, image: Image.Image) -> Piece:
        crop, views = image.crop(tile.box), []
        size = Size(*crop.size)
        base = self.procedure.size or self.model.fit(size)
        for scale in self.procedure.scales:
            scaled = Size(*(max(1, int(side * scale)) for side in base))
            resample = FILTERS.get(self.procedure.resample)
            pixels = crop if resample is None else crop.resize(scaled, resample)
            views.append(View(torch.from_numpy(np.array(pixels)), scaled))
        return Piece(frame, tile, size, views)

    def _in_batches(self, pieces: Iterator[Piece]) -> Iterator[Result]:
        for first in pieces:
            batch = list(chain([first], islice(pieces, self._batch_size(first) - 1)))
            maps = self._try(batch)
            if maps is None:
                self._batch = len(batch) // 2
                log.warning("Going on in batches of %d", self._batch)
                yield from self._in_batches(iter(batch))
                continue
            for (frame, tile, _, _), softmax in zip(batch, maps, strict=True):
                if not softmax[0].sum().isfinite():
                    raise SegfuseError(
                        f"the network gives NaN for {frame.path}. Check its weights, or try "
                        "`precision: full`."
                    )
                kept = softmax[:, tile.rows.kept_of_seen, tile.columns.kept_of_seen]
                yield Result(frame, tile, kept)

    def _batch_size(self, piece: Piece) -> int:
        pixels = max(
            width * height for width, height in [piece.size, *(v.size for v in piece.views)]
        )
        return self._batch or max(1, PIXELS_PER_BATCH[self.model.device.type] // pixels)

    def _try(self, batch: Sequence[Piece]) -> Tensor | None:
        """None if the batch was too much for the network."""
        first = batch[0]
        views = [
            View(torch.stack([view.pixels for view in alike]), alike[0].size)
            for alike in zip(*(piece.views for piece in batch), strict=True)
        ]
        try:
            return self._network.softmax(views, first.size)
        except (torch.OutOfMemoryError, NetworkFailure) as error:
            if len(batch) > 1:
                return None
            if isinstance(error, torch.OutOfMemoryError):
                raise SegfuseError(
                    f"{first.frame.path} does not fit in the GPU's memory. Set a smaller `tile:`."
                ) from None
            raise SegfuseError(
                f"the network fails on {first.frame.path} at {views[0].size}: {error}\n"
                "If it needs another size, set `size:`, `stride:` or `tile:`."
            ) from None
