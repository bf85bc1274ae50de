"""DeepLabv2 and DeepLabv3+ on a backbone, with the key names of the paper's students."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from segfuse.networks.dropout import Dropout
from segfuse.networks.mobilenetv2 import MobileNetV2

WIDTH = 256


def resize(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear", align_corners=True)


def normalised(conv: nn.Conv2d) -> list[nn.Module]:
    return [conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU(inplace=True)]


class SummedHead(nn.Module):
    """The released networks store four branches, and use only these two."""

    def __init__(self, inputs: int, classes: int):
        super().__init__()
        self.conv2d_list = nn.ModuleList(
            nn.Conv2d(inputs, classes, 3, padding=rate, dilation=rate) for rate in (6, 12)
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.stack([conv(features) for conv in self.conv2d_list]).sum(0)


class DeepLabV2(nn.Module):
    def __init__(self, backbone: MobileNetV2, classes: int):
        super().__init__()
        self.backbone = backbone
        self.head = SummedHead(backbone.channels, classes)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.backbone(images)[1])
        return logits


class AtrousBranch(nn.Module):
    def __init__(self, inputs: int, size: int, rate: int):
        super().__init__()
        self.atrous_conv = nn.Conv2d(inputs, WIDTH, size, 1, rate * (size // 2), rate, bias=False)
        self.bn = nn.BatchNorm2d(WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.bn(self.atrous_conv(features)), inplace=True)


class SpatialPyramid(nn.Module):
    def __init__(self, inputs: int):
        super().__init__()
        self.aspp1 = AtrousBranch(inputs, 1, 1)
        self.aspp2 = AtrousBranch(inputs, 3, 6)
        self.aspp3 = AtrousBranch(inputs, 3, 12)
        self.aspp4 = AtrousBranch(inputs, 3, 18)
        self.global_avg_pool = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), *normalised(nn.Conv2d(inputs, WIDTH, 1, bias=False))
        )
        self.conv1 = nn.Conv2d(5 * WIDTH, WIDTH, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(WIDTH)
        self.dropout = Dropout(0.5)

    def forward(self, features: Tensor) -> Tensor:
        branches = [branch(features) for branch in (self.aspp1, self.aspp2, self.aspp3, self.aspp4)]
        branches.append(resize(self.global_avg_pool(features), features))
        merged: Tensor = self.dropout(functional.relu(self.bn1(self.conv1(torch.cat(branches, 1)))))
        return merged


class Decoder(nn.Module):
    def __init__(self, fine_channels: int, classes: int):
        super().__init__()
        self.conv1 = nn.Conv2d(fine_channels, 48, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(48)
        self.last_conv = nn.Sequential(
            *normalised(nn.Conv2d(WIDTH + 48, WIDTH, 3, padding=1, bias=False)),
            Dropout(0.5),
            *normalised(nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)),
            Dropout(0.1),
            nn.Conv2d(WIDTH, classes, 1),
        )

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        fine = functional.relu(self.bn1(self.conv1(fine)))
        logits: Tensor = self.last_conv(torch.cat([resize(coarse, fine), fine], 1))
        return logits


class DeepLabV3Plus(nn.Module):
    def __init__(self, backbone: MobileNetV2, classes: int):
        super().__init__()
        self.backbone = backbone
        self.aspp = SpatialPyramid(backbone.channels)
        self.decoder = Decoder(backbone.fine_channels, classes)

    def forward(self, images: Tensor) -> Tensor:
        fine, coarse = self.backbone(images)
        logits: Tensor = self.decoder(fine, self.aspp(coarse))
        return logits
