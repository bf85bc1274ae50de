"""DINOv2's small vision transformer, and a light decoder for it.

It is written out because transformers renames its layers between releases, and a student's
checkpoint must keep loading.
"""

from collections.abc import Callable
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from segfuse.networks.parts import Backbone, conv, normalised, resize

PATCH, GRID, WIDTH, HEADS, DEPTH = 14, 37, 384, 6, 12
TAPS = (2, 5, 8, 11)  # the blocks whose output the decoder reads
CELL = 10  # pixels of the image to a patch of the decoder's: at 14, thin things get lost

HUB_NAMES = [
    ("patches.", "embeddings.patch_embeddings.projection."),
    ("positions", "embeddings.position_embeddings"),
    ("class_token", "embeddings.cls_token"),
    ("blocks.", "encoder.layer."),
    ("norm.", "layernorm."),
    *((f".{part}.", f".attention.attention.{part}.") for part in ("query", "key", "value")),
    (".mix.", ".attention.output.dense."),
    (".fc", ".mlp.fc"),
    (".scale1", ".layer_scale1.lambda1"),
    (".scale2", ".layer_scale2.lambda1"),
]


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(2))
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = (nn.Parameter(torch.ones(WIDTH)) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            layer(normed).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.scale1 * self.mix(attended.transpose(1, 2).flatten(2))
        hidden = functional.gelu(self.fc1(self.norm2(tokens)))
        return torch.addcmul(tokens, self.scale2, self.fc2(hidden))


class DinoV2(Backbone):
    """Both feature maps have a cell per patch. The early one joins the first three taps."""

    fine_channels, channels, stride = WIDTH * (len(TAPS) - 1), WIDTH, PATCH
    classifier = ("embeddings.mask_token",)

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(1, 1 + GRID**2, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)

    def forward(self, images: Tensor, cell: int = PATCH) -> tuple[Tensor, Tensor]:
        grid = [max(1, (side + cell // 2) // cell) for side in images.shape[2:]]
        whole_patches = functional.interpolate(images, [PATCH * n for n in grid], mode="bilinear")
        positions = self.positions[:, 1:].mT.unflatten(2, (GRID, GRID))
        cells = self.patches(whole_patches) + functional.interpolate(
            positions, grid, mode="bicubic"
        )
        first = (self.class_token + self.positions[:, :1]).expand(len(images), -1, -1)
        tokens, taps = torch.cat([first, cells.flatten(2).mT], 1), []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPS:
                taps.append(self.norm(tokens[:, 1:]).mT.unflatten(2, grid))
        return torch.cat(taps[:-1], 1), taps[-1]

    def namings(self) -> list[Callable[[str], str]]:
        return [lambda key: reduce(lambda name, pair: name.replace(*pair), HUB_NAMES, key)]


class LightDecoder(nn.Module):
    """The patches tell what is there, and two convolutions of the image where its edges are."""

    def __init__(self, backbone: Backbone, classes: int):
        super().__init__()
        self.backbone = backbone
        self.project = nn.Sequential(
            *normalised(conv(backbone.fine_channels + backbone.channels, 128, 1))
        )
        self.detail = nn.Sequential(*normalised(conv(3, 32, 3, 2)), *normalised(conv(32, 32, 3, 2)))
        self.head = nn.Sequential(*normalised(conv(128 + 32, 96, 3)), nn.Conv2d(96, classes, 1))

    def forward(self, images: Tensor) -> Tensor:
        meaning, detail = (
            self.project(torch.cat(self.backbone(images, CELL), 1)),
            self.detail(images),
        )
        logits: Tensor = self.head(torch.cat([resize(meaning, detail), detail], 1))
        return logits
