"""The networks by name. Parts are named, not imported, so reading this needs no torch."""

from typing import Annotated, NamedTuple

from segfuse.settings import one_of


class Backbone(NamedTuple):
    module: str
    imagenet_repository: str


class Architecture(NamedTuple):
    head: str
    backbone: Backbone


MOBILENETV2 = Backbone("mobilenetv2:MobileNetV2", "timm/mobilenetv2_100.ra_in1k")

NETWORKS = {
    "deeplabv3plus-mobilenetv2": Architecture("deeplab:DeepLabV3Plus", MOBILENETV2),
    "deeplabv2-mobilenetv2": Architecture("deeplab:DeepLabV2", MOBILENETV2),
}

NetworkName = Annotated[str, one_of(NETWORKS, "network")]
