"""The networks by name. Parts are named, not imported, so reading this needs no torch."""

from typing import Annotated, NamedTuple

from segfuse.errors import SegfuseError
from segfuse.networks.procedure import Inference, Procedure, Size
from segfuse.settings import one_of

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Backbone(NamedTuple):
    module: str
    repository: str | None
    """Where on the hub its pretrained weights are."""
    rate: float = 0.25
    """The usual share of the learning rate for those weights."""
    length: float = 1
    """The share of a usual training that it needs."""


class Architecture(NamedTuple):
    head: str
    backbone: Backbone
    released: Procedure
    """How its authors' code runs their checkpoints."""
    has_two_heads: bool = False

    @property
    def has_batch_norm_in_head(self) -> bool:
        return self.head.endswith(("DeepLabV3Plus", "SlimTwoHeads"))


MOBILENETV2 = Backbone("mobilenetv2:MobileNetV2", "timm/mobilenetv2_100.ra_in1k")
RESNET101 = Backbone("resnet:ResNet101", "timm/resnet101.tv_in1k")
CAFFE_RESNET101 = Backbone("resnet:CaffeResNet101", RESNET101.repository)
DRN_D_54 = Backbone("drn:DrnD54", None)
DINOV2 = Backbone("dinov2:DinoV2", "facebook/dinov2-small", rate=0, length=0.3)

IMAGENET = Procedure(mean=IMAGENET_MEAN, std=IMAGENET_STD, align_corners=True)
CAFFE = Procedure(
    channels="bgr",
    pixel_range=255,
    mean=(104.00698793, 116.66876762, 122.67891434),
    size=Size(1024, 512),
    resample="bicubic",
    align_corners=True,
)
STUDENT = Procedure(average="probabilities").over(CAFFE)
DACS = Procedure(resample="bilinear").over(CAFFE)
RMRNET = Procedure(scales=(1, 1.25), flip=True, average="probabilities").over(CAFFE)
CRST = Procedure(scales=(0.9, 1, 1.2), flip=True, resample="linear").over(IMAGENET)

NETWORKS = {
    "deeplabv3plus-mobilenetv2": Architecture("deeplab:DeepLabV3Plus", MOBILENETV2, STUDENT),
    "deeplabv3plus-resnet101": Architecture("deeplab:DeepLabV3Plus", RESNET101, STUDENT),
    "deeplabv3plus-drn-d-54": Architecture("deeplab:DeepLabV3Plus", DRN_D_54, STUDENT),
    "deeplabv2-mobilenetv2": Architecture("deeplab:DeepLabV2", MOBILENETV2, STUDENT),
    "deeplabv2-resnet101": Architecture("deeplab:DeepLabV2", RESNET101, STUDENT),
    "deeplabv2-drn-d-54": Architecture("deeplab:DeepLabV2", DRN_D_54, STUDENT),
    "dinov2": Architecture("dinov2:LightDecoder", DINOV2, IMAGENET),
    "adaptsegnet": Architecture("adaptation:AdaptSegNet", CAFFE_RESNET101, CAFFE, True),
    "crst": Architecture("adaptation:Crst", CAFFE_RESNET101, CRST),
    "dacs": Architecture("adaptation:Dacs", CAFFE_RESNET101, DACS),
    "rmrnet": Architecture("adaptation:RMrNet", CAFFE_RESNET101, RMRNET, True),
    "twoheads-mobilenetv2": Architecture("adaptation:SlimTwoHeads", MOBILENETV2, IMAGENET, True),
}

NetworkName = Annotated[str, one_of(NETWORKS, "network")]


def require_heads(inference: Inference, network: str) -> None:
    if inference.head_weights and not NETWORKS[network].has_two_heads:
        raise SegfuseError(f"{network} has one head, so remove `alpha:` and `beta:`.")
