"""The networks of AdaptSegNet, CRST (CBST and MRKLD), DACS and R-MRNet, and a small stand-in.

Heads have their released names: `layer5`, and `layer6` where there is a second, main one.
"""

import torch
from torch import Tensor, nn

from segfuse.networks.deeplab import RATES, Decoder, SpatialPyramid, SummedHead
from segfuse.networks.mobilenetv2 import MobileNetV2
from segfuse.networks.parts import Backbone


class Dacs(nn.Module):
    branches = 2

    def __init__(self, backbone: Backbone, classes: int):
        super().__init__()
        self.backbone = backbone
        self.layer5 = SummedHead(backbone.channels, classes, self.branches)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.layer5(self.backbone(images)[1])
        return logits


class Crst(Dacs):
    branches = 4


class TwoHeads(nn.Module):
    """Its logits are `alpha` times those of the main head, and `beta` times the auxiliary ones."""

    def __init__(self, backbone: Backbone, auxiliary: nn.Module, main: nn.Module, beta: float):
        super().__init__()
        self.backbone, self.layer5, self.layer6 = backbone, auxiliary, main
        self.alpha, self.beta = 1.0, beta

    def heads(self, images: Tensor) -> tuple[Tensor, Tensor]:
        third, fourth = self.backbone(images)
        return self.layer5(third), self.layer6(self._main_input(third, fourth))

    def forward(self, images: Tensor) -> Tensor:
        auxiliary, main = self.heads(images)
        return self.alpha * main + self.beta * auxiliary

    def _main_input(self, third: Tensor, fourth: Tensor) -> Tensor:
        return fourth


class AdaptSegNet(TwoHeads):
    def __init__(self, backbone: Backbone, classes: int):
        auxiliary = SummedHead(backbone.fine_channels, classes)
        super().__init__(backbone, auxiliary, SummedHead(backbone.channels, classes), beta=0)


class RMrNet(TwoHeads):
    def __init__(self, backbone: Backbone, classes: int):
        auxiliary = GatedHead(backbone.fine_channels, classes)
        main = GatedHead(backbone.channels + backbone.fine_channels, classes)
        super().__init__(backbone, auxiliary, main, beta=0.5)

    def _main_input(self, third: Tensor, fourth: Tensor) -> Tensor:
        return torch.cat([fourth, third], 1)


class SlimTwoHeads(TwoHeads):
    """Small enough to adapt on a CPU. Each head is that of DeepLabv3+, at a quarter the width."""

    backbone: MobileNetV2

    def __init__(self, backbone: MobileNetV2, classes: int):
        auxiliary = SlimHead(backbone, backbone.middle_channels, classes)
        main = SlimHead(backbone, backbone.channels, classes)
        super().__init__(backbone, auxiliary, main, beta=0.5)

    def heads(self, images: Tensor) -> tuple[Tensor, Tensor]:
        fine, middle, coarse = self.backbone.three_levels(images)
        return self.layer5(fine, middle), self.layer6(fine, coarse)


class SlimHead(nn.Module):
    def __init__(self, backbone: Backbone, inputs: int, classes: int):
        super().__init__()
        self.aspp = SpatialPyramid(inputs, backbone.stride, width=64)
        self.decoder = Decoder(backbone.fine_channels, classes, width=64)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        logits: Tensor = self.decoder(fine, self.aspp(coarse))
        return logits


class GatedHead(nn.Module):
    def __init__(self, inputs: int, classes: int):
        super().__init__()
        convs = [nn.Conv2d(inputs, 256, 1), *(nn.Conv2d(inputs, 256, 3, 1, r, r) for r in RATES)]
        self.conv2d_list = nn.ModuleList(
            nn.Sequential(conv, nn.GroupNorm(32, 256), nn.ReLU(inplace=True)) for conv in convs
        )
        width = 256 * len(convs)
        self.bottleneck = nn.Sequential(
            SqueezeExcite(width), nn.Conv2d(width, 512, 3, padding=1), nn.GroupNorm(32, 512)
        )
        self.head = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(512, classes, 1, bias=False))

    def forward(self, features: Tensor) -> Tensor:
        branches = torch.cat([branch(features) for branch in self.conv2d_list], 1)
        logits: Tensor = self.head(self.bottleneck(branches))
        return logits


class SqueezeExcite(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        self.se = nn.Sequential(
            nn.Linear(width, width // 16), nn.ReLU(), nn.Linear(width // 16, width), nn.Sigmoid()
        )

    def forward(self, features: Tensor) -> Tensor:
        gates: Tensor = self.se(features.mean((2, 3)))
        return features * gates[..., None, None]
