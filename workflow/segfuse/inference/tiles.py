"""Cutting an image into overlapping tiles. A pixel belongs to the one that it is deepest in."""

from itertools import pairwise, product
from math import ceil
from typing import NamedTuple

from segfuse.networks.procedure import Procedure, Size

LARGEST_WHOLE = 4096**2  # pixels. Larger images are tiled unless the procedure has a size
DEFAULT_TILE = Size(2048, 2048)


class Span(NamedTuple):
    """Along one axis of the image: what the network sees, and the part of that which is kept."""

    seen: slice
    kept: slice

    @property
    def kept_of_seen(self) -> slice:
        return slice(self.kept.start - self.seen.start, self.kept.stop - self.seen.start)


class Tile(NamedTuple):
    rows: Span
    columns: Span

    @property
    def box(self) -> tuple[int, int, int, int]:
        rows, columns = self.rows.seen, self.columns.seen
        return columns.start, rows.start, columns.stop, rows.stop


def tiles(image: Size, procedure: Procedure) -> list[Tile]:
    is_too_large = image.width * image.height > LARGEST_WHOLE and not procedure.size
    tile = procedure.tile or (DEFAULT_TILE if is_too_large else image)
    rows = _spans(image.height, tile.height, procedure.overlap)
    columns = _spans(image.width, tile.width, procedure.overlap)
    return [Tile(*spans) for spans in product(rows, columns)]


def _spans(length: int, tile: int, overlap: float) -> list[Span]:
    tile = min(tile, length)
    starts = [*range(0, length - tile, max(1, tile - ceil(overlap * tile))), length - tile]
    cuts = [0, *((first + tile + second) // 2 for first, second in pairwise(starts)), length]
    return [
        Span(slice(start, start + tile), slice(*kept))
        for start, kept in zip(starts, pairwise(cuts), strict=True)
    ]
