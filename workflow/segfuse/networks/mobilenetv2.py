"""The MobileNetV2 backbone, with the key names and the padding of the paper's students."""

from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from segfuse.networks.parts import Backbone

# Expansion, channels, repeats and first stride. The sixth stage keeps the stride at 16.
STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 1),
    (6, 320, 1, 1),
]


def activated(conv: nn.Conv2d) -> list[nn.Module]:
    return [conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU6(inplace=True)]


class DilatedDepthwise(nn.Conv2d):
    """Stays in float32 on the CPU.

    In bfloat16 with channels last, torch 2.13 gives this convolution a wrong weight gradient on
    all but small maps: sometimes infinite, and otherwise finite garbage.
    """

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.to(self.weight.dtype))


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, expansion: int, stride: int, dilation: int):
        super().__init__()
        hidden = inputs * expansion
        depthwise = DilatedDepthwise if dilation > 1 else nn.Conv2d
        self.padding = [dilation] * 4
        self.has_shortcut = stride == 1 and inputs == outputs
        self.conv = nn.Sequential(
            *(activated(nn.Conv2d(inputs, hidden, 1, bias=False)) if expansion > 1 else []),
            *activated(depthwise(hidden, hidden, 3, stride, 0, dilation, hidden, bias=False)),
            nn.Conv2d(hidden, outputs, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )

    def forward(self, features: Tensor) -> Tensor:
        # The released students pad here, before the expansion, and not in the depthwise conv.
        result: Tensor = self.conv(functional.pad(features, self.padding))
        return features + result if self.has_shortcut else result


class MobileNetV2(Backbone):
    fine_channels, middle_channels, channels, stride = 24, 96, 320, 16
    classifier = ("classifier.", "features.18.", "conv_head.", "bn2.")

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Sequential(*activated(nn.Conv2d(3, 32, 3, 2, 1, bias=False)))
        )
        inputs = 32
        for expansion, outputs, repeats, first_stride in STAGES:
            dilation = 2 if outputs == self.channels else 1
            for stride in [first_stride] + [1] * (repeats - 1):
                self.features.append(InvertedResidual(inputs, outputs, expansion, stride, dilation))
                inputs = outputs

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.features[:4](images)
        return fine, self.features[4:](fine)

    def three_levels(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """With the features of `middle_channels` between the usual two."""
        fine = self.features[:4](images)
        middle = self.features[4:14](fine)
        return fine, middle, self.features[14:](middle)

    def namings(self) -> list[Callable[[str], str]]:
        """The released students' own, torchvision's and timm's."""
        torchvision = {"features.0.0": "features.0.0", "features.0.1": "features.0.1"}
        timm = {"features.0.0": "conv_stem", "features.0.1": "bn1"}
        blocks = [(stage, block) for stage, row in enumerate(STAGES) for block in range(row[2])]
        for index, (stage, block) in enumerate(blocks, start=1):
            ours, theirs = f"features.{index}.conv", f"blocks.{stage}.{block}"
            convs = ["conv_pw", "conv_dw", "conv_pwl"] if stage else ["conv_dw", "conv_pw"]
            for place, conv in enumerate(convs):
                for offset, name in enumerate([conv, f"bn{place + 1}"]):
                    layer = f"{ours}.{3 * place + offset}"
                    nested = f"{place}.{offset}" if conv != convs[-1] else place + offset
                    torchvision[layer], timm[layer] = f"{ours}.{nested}", f"{theirs}.{name}"
        return [str, partial(_renamed, torchvision), partial(_renamed, timm)]


def _renamed(layers: Mapping[str, str], key: str) -> str:
    layer, _, tensor = key.rpartition(".")
    return f"{layers[layer]}.{tensor}"
