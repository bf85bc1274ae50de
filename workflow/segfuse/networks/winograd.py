"""3x3 convolutions at a quarter of the multiplications, which torch does not offer on the CPU.

This is Winograd's F(4x4, 3x3): in a basis of 36 values per 6x6 tile, a convolution is 36 plain
matrix products. In float32 it is exact to about 1e-5.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

FEWEST_CHANNELS, FEWEST_PIXELS = 64, 1024  # below these, changing the basis costs what it saves


def _on_both_axes(*rows: list[int]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


FROM_TILE = _on_both_axes(
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
)
FROM_KERNEL = (
    _on_both_axes([6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]) / 24**2
)
TO_TILE = _on_both_axes(
    [1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]
)


class Conv3x3(nn.Conv2d):
    """Without stride, dilation or bias."""

    def __init__(self, inputs: int, outputs: int):
        super().__init__(inputs, outputs, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        pays = (
            not torch.compiler.is_exporting()
            and not torch.is_autocast_enabled("cpu")
            and features.is_cpu
            and features.dtype == torch.float32
            and min(self.in_channels, self.out_channels) >= FEWEST_CHANNELS
            and features[:, 0].numel() >= FEWEST_PIXELS
        )
        if not pays:
            return super().forward(features)
        result: Tensor = _Winograd.apply(features, self.weight)
        return result


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor) -> Tensor:
        tiles = _tiles(features)
        context.save_for_backward(tiles, weight)
        return _convolve(tiles, weight, features.shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        tiles, weight = context.saved_tensors
        _, outputs, height, width = gradient.shape
        padded = functional.pad(gradient.movedim(1, 3), [0, 0, 0, -width % 4, 0, -height % 4])
        of_kernels = tiles.mT @ _in_basis(TO_TILE.T, padded, 4)
        of_weight = (FROM_KERNEL.T @ of_kernels.flatten(1)).view(3, 3, -1, outputs)
        mirrored = weight.flip(2, 3).transpose(0, 1)
        return _convolve(_tiles(gradient), mirrored, gradient.shape), of_weight.permute(3, 2, 0, 1)


def _tiles(features: Tensor) -> Tensor:
    """(N, C, H, W) to (36, tiles, C)."""
    _, _, height, width = features.shape
    padded = functional.pad(features.movedim(1, 3), [0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4])
    return _in_basis(FROM_TILE, padded, 6)


def _in_basis(basis: Tensor, maps: Tensor, side: int) -> Tensor:
    """(N, H, W, C) to (36, tiles, C)."""
    tiles = maps.unfold(1, side, 4).unfold(2, side, 4).movedim(3, 5)
    tiles = tiles.reshape(-1, side * side, maps.shape[3])
    return _on_each(basis, tiles).transpose(0, 1)


def _on_each(basis: Tensor, tiles: Tensor) -> Tensor:
    """Unlike one product for all tiles, these stay within the CPU's cache."""
    return basis.expand(len(tiles), -1, -1).bmm(tiles)


def _convolve(tiles: Tensor, weight: Tensor, shape: torch.Size) -> Tensor:
    (count, _, height, width), outputs = shape, len(weight)
    kernels = (FROM_KERNEL @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, -1, outputs)
    results = _on_each(TO_TILE, (tiles @ kernels).transpose(0, 1))
    rows = results.view(count, -1, (width + 3) // 4, 4, 4, outputs).transpose(2, 3)
    whole = rows.flatten(3, 4).flatten(1, 2)[:, :height, :width]
    return whole.movedim(3, 1).contiguous(memory_format=torch.channels_last)
