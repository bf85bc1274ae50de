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


def _one_or_many(count: int) -> BeforeValidator:
    return BeforeValidator(lambda it: it if isinstance(it, list | tuple) else [it] * count)


SizeSetting = Annotated[Size, BeforeValidator(_size), PlainSerializer(str)]
Scale = Annotated[float, Field(ge=0.05, le=8)]
Scales = Annotated[tuple[Scale, ...], _one_or_many(1), Field(min_length=1)]


class Procedure(Settings):
    channels: Annotated[str, one_of(["rgb", "bgr"], "channel order")] = "rgb"
    pixel_range: PositiveFloat = 1.0
    mean: Annotated[tuple[float, float, float], _one_or_many(3)] = (0.0, 0.0, 0.0)
    std: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], _one_or_many(3)] = (1.0,) * 3
    size: SizeSetting | None = None
    resample: Annotated[str, one_of(["bilinear", "bicubic", "linear"], "filter")] = "bilinear"
    stride: Annotated[int, Field(ge=1, le=1024)] | None = None
    scales: Scales = (1.0,)
    flip: bool = False
    average: Annotated[str, one_of(["logits", "probabilities"], "kind of value")] = "logits"
    align_corners: bool = False
    tile: SizeSetting | None = None
    overlap: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    output: str | None = None
    precision: Annotated[str, one_of(["auto", "full"], "precision")] = "auto"
    batch: PositiveInt | None = None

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
    beta: NonNegativeFloat | None = None

    @property
    def head_weights(self) -> dict[str, float]:
        return self.model_dump(include={"alpha", "beta"}, exclude_none=True)
