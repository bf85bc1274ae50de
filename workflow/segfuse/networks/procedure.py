"""How a network is run on an image: preprocessing, augmentation and tiles."""

import re
from typing import Annotated, NamedTuple

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
)

from segfuse.errors import SegfuseError
from segfuse.settings import Settings, one_of

MAX_SIDE = 16384


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def _size(typed: object) -> Size:
    # Not a list: torch and Pillow would read it in opposite orders.
    match = re.fullmatch(r"(\d{1,5})(?: *[xX\N{MULTIPLICATION SIGN}] *(\d{1,5}))?", str(typed))
    if not match:
        raise SegfuseError("expected width x height, such as 1024x512, or the side of a square.")
    size = Size(int(match[1]), int(match[2] or match[1]))
    if not 1 <= min(size) <= max(size) <= MAX_SIDE:
        raise SegfuseError(f"each side must be from 1 to {MAX_SIDE}.")
    return size


class OneOrMany(BeforeValidator):
    """A single value stands for a list of `count` of it."""

    def __init__(self, count: int):
        super().__init__(lambda it: it if isinstance(it, list | tuple) else [it] * count)


SizeSetting = Annotated[Size, BeforeValidator(_size), PlainSerializer(str)]
Scale = Annotated[float, Field(ge=0.05, le=8)]
Scales = Annotated[tuple[Scale, ...], OneOrMany(1), Field(min_length=1)]


class Procedure(Settings):
    channels: Annotated[str, one_of(["rgb", "bgr"], "channel order")] = "rgb"
    """`rgb` or `bgr`. `mean` and `std` are in this order too."""
    pixel_range: PositiveFloat = 1.0
    """The value of white, before `mean` and `std`. Use 255 for Caffe's or mmsegmentation's
    constants."""
    mean: Annotated[tuple[float, float, float], OneOrMany(3)] = (0.0, 0.0, 0.0)
    """What is subtracted from each pixel: one number, or three."""
    std: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], OneOrMany(3)] = (1.0,) * 3
    """What it is then divided by: one number, or three."""
    size: SizeSetting | None = None
    """Width x height, such as `1024x512`, that each image is resized to. `null` is its own."""
    resample: Annotated[str, one_of(["bilinear", "bicubic", "linear"], "filter")] = "bilinear"
    """`bilinear` and `bicubic` are Pillow's, with antialiasing. `linear` is torch's and OpenCV's,
    without."""
    stride: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Images are padded at the right and bottom to a multiple of this. Without it they are padded
    to 32, and only if the network fails on their own size."""
    scales: Scales = (1.0,)
    """Factors of the size. The outputs are averaged."""
    flip: bool = False
    """Also run the mirrored image."""
    average: Annotated[str, one_of(["logits", "probabilities"], "kind of value")] = "logits"
    """What is enlarged to the image and averaged: `logits` or `probabilities`."""
    align_corners: bool = False
    """For enlarging the output, which is bilinear, and for `resample: linear`."""
    tile: SizeSetting | None = None
    """Cut images into tiles of this size, and run each as an image. It voids a default `size`.
    Images above 4096x4096 pixels with no `size` get tiles of 2048."""
    overlap: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    """The share by which tiles overlap. A pixel comes from the tile that it lies deepest in."""
    output: str | None = None
    """The name or index of the output to use, if there are several and none is `out` or
    `logits`."""
    precision: Annotated[str, one_of(["auto", "full"], "precision")] = "auto"
    """`auto` [tries half precision](teachers.md#inference). `full` is always float32, which on a
    GPU excludes TF32."""
    batch: PositiveInt | None = None
    """How many consecutive images of one size go together. By default it depends on their size. A
    batch that fails, as when GPU memory runs out, is halved."""

    def over(self, defaults: Procedure) -> Procedure:
        """The keys that were given here, and the defaults for the others."""
        keys = self.model_fields_set & Procedure.model_fields.keys()
        # The size that suits a whole image would distort a tile.
        given = ({"size": None} if self.tile else {}) | {key: getattr(self, key) for key in keys}
        merged = defaults.model_copy(update=given)
        brightest = max(merged.mean)
        if brightest > merged.pixel_range or 0 < brightest <= merged.pixel_range / 255:
            raise SegfuseError(
                f"the mean {list(merged.mean)} does not suit pixels from 0 to "
                f"{merged.pixel_range:g}. Set `pixel_range:` to match, as 1 or 255."
            )
        return merged


class Inference(Procedure):
    """For segfuse's own networks, some of which weigh two heads."""

    alpha: NonNegativeFloat | None = None
    """For a network with two heads: the weight of the main head's logits. By default 1."""
    beta: NonNegativeFloat | None = None
    """The weight of the auxiliary head's logits. By default 0.5, and 0 for AdaptSegNet."""

    @property
    def head_weights(self) -> dict[str, float]:
        return self.model_dump(include={"alpha", "beta"}, exclude_none=True)
