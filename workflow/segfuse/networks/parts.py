"""What the networks share."""

from collections.abc import Callable
from itertools import pairwise
from typing import cast

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from segfuse.networks.winograd import Conv3x3


class Backbone(nn.Module):
    """Images to two feature maps: an early one of `fine_channels`, and the last of `channels`."""

    fine_channels: int
    channels: int
    stride: int
    classifier: tuple[str, ...] = ("fc.",)
    """How the keys of a pretrained file begin that belong to no layer here."""

    def namings(self) -> list[Callable[[str], str]]:
        """For each library whose pretrained files fit: from a key here to the key there."""
        return [str]


def conv(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> nn.Conv2d:
    if (size, stride, dilation) == (3, 1, 1):
        return Conv3x3(inputs, outputs)
    return nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)


def normalised(layer: nn.Conv2d) -> list[nn.Module]:
    return [layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(inplace=True)]


def fold_batch_norms(network: nn.Module) -> None:
    """For inference: each that follows a convolution in a sequence becomes part of it."""
    for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        for place, (layer, norm) in enumerate(pairwise(list(layers))):
            takes_a_bias = isinstance(layer, nn.Conv2d) and not isinstance(layer, Conv3x3)
            if takes_a_bias and isinstance(norm, nn.BatchNorm2d):
                layers[place] = fuse_conv_bn_eval(cast(nn.Conv2d, layer), norm)
                layers[place + 1] = nn.Identity()


def resize(maps: Tensor, like: Tensor) -> Tensor:
    if maps.shape[-2:] == like.shape[-2:]:
        return maps
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear", align_corners=True)
