"""DeepLabv2 and DeepLabv3+ on a backbone, with the key names of the paper's students."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from segfuse.networks.dropout import Dropout
from segfuse.networks.parts import Backbone, conv, normalised, resize

WIDTH = 256
RATES = (6, 12, 18, 24)


class SummedHead(nn.Module):
    """The released networks store four branches, but most of them use only the first two."""

    def __init__(self, inputs: int, classes: int, branches: int = 2):
        super().__init__()
        self.branches = branches
        self.conv2d_list = nn.ModuleList(
            nn.Conv2d(inputs, classes, 3, padding=rate, dilation=rate) for rate in RATES
        )

    def forward(self, features: Tensor) -> Tensor:
        used = list(self.conv2d_list)[: self.branches]
        return torch.stack([branch(features) for branch in used]).sum(0)


class DeepLabV2(nn.Module):
    def __init__(self, backbone: Backbone, classes: int):
        super().__init__()
        self.backbone = backbone
        self.head = SummedHead(backbone.channels, classes)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.backbone(images)[1])
        return logits


class AtrousBranch(nn.Module):
    def __init__(self, inputs: int, width: int, size: int, rate: int):
        super().__init__()
        self.atrous_conv = conv(inputs, width, size, dilation=rate)
        self.bn = nn.BatchNorm2d(width)
        self.reach = rate * (size // 2)

    def forward(self, features: Tensor) -> Tensor:
        if self.training and max(features.shape[2:]) <= self.reach:
            # As in small crops: only the middle of the kernel meets anything but padding.
            features = functional.conv2d(features, self.atrous_conv.weight[..., 1:2, 1:2])
        else:
            features = self.atrous_conv(features)
        return functional.relu(self.bn(features), inplace=True)


class SpatialPyramid(nn.Module):
    def __init__(self, inputs: int, stride: int, width: int = WIDTH):
        super().__init__()
        rate = 6 * 16 // stride
        self.aspp1 = AtrousBranch(inputs, width, 1, 1)
        self.aspp2 = AtrousBranch(inputs, width, 3, rate)
        self.aspp3 = AtrousBranch(inputs, width, 3, 2 * rate)
        self.aspp4 = AtrousBranch(inputs, width, 3, 3 * rate)
        self.global_avg_pool = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), *normalised(conv(inputs, width, 1))
        )
        self.conv1 = conv(5 * width, width, 1)
        self.bn1 = nn.BatchNorm2d(width)
        self.dropout = Dropout(0.5)

    def forward(self, features: Tensor) -> Tensor:
        branches = [branch(features) for branch in (self.aspp1, self.aspp2, self.aspp3, self.aspp4)]
        branches.append(resize(self.global_avg_pool(features), features))
        merged: Tensor = self.dropout(functional.relu(self.bn1(self.conv1(torch.cat(branches, 1)))))
        return merged


class Decoder(nn.Module):
    def __init__(self, fine_channels: int, classes: int, width: int = WIDTH):
        super().__init__()
        self.conv1 = conv(fine_channels, 48, 1)
        self.bn1 = nn.BatchNorm2d(48)
        self.last_conv = nn.Sequential(
            *normalised(conv(width + 48, width, 3)),
            Dropout(0.5),
            *normalised(conv(width, width, 3)),
            Dropout(0.1),
            nn.Conv2d(width, classes, 1),
        )

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        fine = functional.relu(self.bn1(self.conv1(fine)))
        logits: Tensor = self.last_conv(torch.cat([resize(coarse, fine), fine], 1))
        return logits


class DeepLabV3Plus(nn.Module):
    def __init__(self, backbone: Backbone, classes: int):
        super().__init__()
        self.backbone = backbone
        self.aspp = SpatialPyramid(backbone.channels, backbone.stride)
        self.decoder = Decoder(backbone.fine_channels, classes)

    def forward(self, images: Tensor) -> Tensor:
        fine, coarse = self.backbone(images)
        return resize(self.decoder(fine, self.aspp(coarse)).float().contiguous(), images)
