"""ResNet-101, as the paper's students have it and as its teachers do. Only the keys are alike."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from segfuse.networks.parts import Backbone, conv

EXPANSION = 4


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, dilation: int, is_caffe: bool):
        super().__init__()
        outputs = EXPANSION * width
        self.conv1 = conv(inputs, width, 1, stride if is_caffe else 1)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = conv(width, width, 3, 1 if is_caffe else stride, dilation)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = conv(width, outputs, 1)
        self.bn3 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs:
            self.downsample.extend([conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)])

    def forward(self, features: Tensor) -> Tensor:
        branch = functional.relu(self.bn1(self.conv1(features)), inplace=True)
        branch = functional.relu(self.bn2(self.conv2(branch)), inplace=True)
        branch = self.bn3(self.conv3(branch))
        return functional.relu(branch.add_(self.downsample(features)), inplace=True)


def stage(
    inputs: int, width: int, stride: int, dilations: Sequence[int], is_caffe: bool = False
) -> nn.Sequential:
    """A block for each dilation. The first has the stride."""
    first, *others = dilations
    return nn.Sequential(
        Bottleneck(inputs, width, stride, first, is_caffe),
        *(Bottleneck(EXPANSION * width, width, 1, dilation, is_caffe) for dilation in others),
    )


class ResNet101(Backbone):
    fine_channels, channels, stride = 256, 2048, 16

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = conv(3, 64, 7, stride=2)
        self.bn1 = nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.layer1 = stage(64, 64, 1, [1] * 3)
        self.layer2, self.layer3, self.layer4 = self._later_stages()

    def _later_stages(self) -> list[nn.Sequential]:
        return [
            stage(256, 128, 2, [1] * 4),
            stage(512, 256, 2, [1] * 23),
            stage(1024, 512, 1, [2, 4, 8]),
        ]

    def _first_stage(self, images: Tensor) -> Tensor:
        stem = functional.relu(self.bn1(self.conv1(images)), inplace=True)
        features: Tensor = self.layer1(self.maxpool(stem))
        return features

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        fine = self._first_stage(images)
        return fine, self.layer4(self.layer3(self.layer2(fine)))


class CaffeResNet101(ResNet101):
    """Its early features are those of the third stage, for the auxiliary heads."""

    fine_channels, channels, stride = 1024, 2048, 8
    classifier = ("fc.", "layer5.")  # the authors start from DeepLab files, which have a head

    def __init__(self) -> None:
        super().__init__()
        self.maxpool.ceil_mode = True

    def _later_stages(self) -> list[nn.Sequential]:
        return [
            stage(256, 128, 2, [1] * 4, is_caffe=True),
            stage(512, 256, 1, [2] * 23),
            stage(1024, 512, 1, [4] * 3),
        ]

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        third = self.layer3(self.layer2(self._first_stage(images)))
        return third, self.layer4(third)
