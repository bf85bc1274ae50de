"""The dilated residual network DRN-D-54."""

from torch import Tensor, nn

from segfuse.networks.parts import Backbone, conv, normalised
from segfuse.networks.resnet import stage


class DrnD54(Backbone):
    fine_channels, channels, stride = 256, 512, 8

    def __init__(self) -> None:
        super().__init__()
        self.layer0 = nn.Sequential(*normalised(conv(3, 16, 7)))
        self.layer1 = nn.Sequential(*normalised(conv(16, 16, 3)))
        self.layer2 = nn.Sequential(*normalised(conv(16, 32, 3, stride=2)))
        self.layer3 = stage(32, 64, 2, [1] * 3)
        self.layer4 = stage(256, 128, 2, [1] * 4)
        self.layer5 = stage(512, 256, 1, [2] * 6)
        self.layer6 = stage(1024, 512, 1, [4] * 3)
        self.layer7 = nn.Sequential(*normalised(conv(2048, 512, 3, dilation=2)))
        self.layer8 = nn.Sequential(*normalised(conv(512, 512, 3)))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        layers = nn.Sequential(*self.children())
        fine = layers[:4](images)
        return fine, layers[4:](fine)
