"""The settings of a training run. docs/training.md explains each key."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from segfuse.data.images import Frame, shuffled
from segfuse.errors import SegfuseError
from segfuse.names import find_name
from segfuse.networks.card import checkpoint_in, read_card
from segfuse.networks.catalogue import NETWORKS, NetworkName
from segfuse.networks.hub import is_hub_name
from segfuse.networks.procedure import SizeSetting
from segfuse.settings import Settings, locate, one_of, or_word
from segfuse.training.presets import PRESETS, overlay

VERSION = 2  # raise it when the same recipe and data would give other weights

EPOCHS, FEWEST_CROPS, MOST_CROPS = 35, 10_000, 400_000
FEWEST_TO_STOP_EARLY = 200  # with fewer images, those held back would be too few to judge by
HELD_BACK_SHARE, MOST_HELD_BACK = 0.05, 100


def _weights(typed: object) -> object:
    if typed is None or (isinstance(typed, str) and find_name(typed, ["imagenet"])):
        return typed and "imagenet"
    if is_hub_name(typed):
        return str(typed)
    if not (file := checkpoint_in(locate(typed))).is_file():
        raise SegfuseError(f"there is no file {file}. Give 'imagenet', a hub name, a file or null.")
    return file


Share = Annotated[float, Field(ge=0, le=1)]
Zoom = Annotated[float, Field(ge=0.1, le=10)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Crop = Annotated[
    SizeSetting | Literal["whole"], or_word("whole", SizeSetting), PlainSerializer(str)
]


class Recipe(Settings):
    network: NetworkName = "deeplabv3plus-mobilenetv2"
    weights: Annotated[str | Path | None, BeforeValidator(_weights)] = "imagenet"
    preset: Annotated[str, one_of(PRESETS, "preset")] | None = None
    seed: Seed = 0

    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    batch: int = Field(default=8, ge=2)
    early_stopping: bool | None = None
    patience: PositiveInt = 10

    size: SizeSetting | None = None
    crop: Crop | None = None
    zoom: tuple[Zoom, Zoom] = (0.8, 1.25)
    rare_crops: Share = 0.5
    flip: bool = True
    colour_jitter: Share = 0.2

    class_balance: Annotated[Share | Literal["released"], or_word("released", Share)] = 0.3
    hard_pixels: float = Field(default=1, gt=0, le=1)
    optimiser: Annotated[str, one_of(["adamw", "sgd", "nesterov"], "optimiser")] = "adamw"
    schedule: Annotated[str, one_of(["cosine", "poly"], "schedule")] = "cosine"
    learning_rate: PositiveFloat = 2e-3
    backbone_rate: NonNegativeFloat | None = None
    weight_decay: NonNegativeFloat = 0.01
    freeze_norms: bool = False
    dropout: bool = False

    precision: Annotated[str, one_of(["auto", "full"], "precision")] = "auto"
    devices: int = Field(default=1, ge=1, le=64)
    accumulate: PositiveInt = 1
    save_every: NonNegativeFloat = 60

    @classmethod
    def completed(cls, keys: dict[str, Any]) -> dict[str, Any]:
        """From the checkpoint that it starts from, and from the preset."""
        with suppress(SegfuseError):  # the field will report it
            start = _weights(keys.get("weights"))
            if isinstance(start, Path) and (card := read_card(start)):
                keys = {"network": card.network} | ({"size": card.size} if card.size else {}) | keys
        preset = find_name(str(keys.get("preset")), PRESETS)
        if preset == "released":
            keys.setdefault("freeze_norms", "deeplabv2" in str(keys.get("network")).lower())
        return overlay(PRESETS[preset], keys) if preset else keys

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.weights == "imagenet" and not self.repository:
            raise SegfuseError(
                "the hub has no ImageNet weights for DRN. Get drn_d_54-0e0534ff.pth through "
                "github.com/fyu/drn, and give its path as `weights:`."
            )
        card = read_card(self.weights) if isinstance(self.weights, Path) else None
        if card and card.network != self.network:
            raise SegfuseError(f"{self.weights} holds a {card.network}. Correct `network:`.")
        if self.epochs and self.steps:
            raise SegfuseError("`epochs:` and `steps:` both set the length. Remove one.")
        if self.batch < 2 * self.parts:
            raise SegfuseError(
                f"batch norm needs two images in each of the {self.parts} parts of a batch. Raise "
                f"`batch:` to {2 * self.parts}, or lower `devices:` or `accumulate:`."
            )
        return self

    @property
    def parts(self) -> int:
        """How many passes through the network a batch takes."""
        return self.devices * self.accumulate

    @property
    def backbone_share(self) -> float:
        """Of the learning rate."""
        usual = NETWORKS[self.network].backbone.rate if self.weights else 1
        return usual if self.backbone_rate is None else self.backbone_rate

    @property
    def repository(self) -> str | None:
        """Where on the hub the first weights are, if they come from there."""
        if self.weights == "imagenet":
            return NETWORKS[self.network].backbone.repository
        return self.weights if isinstance(self.weights, str) else None

    def identity(self) -> object:
        """With the first weights and the data, all that decides the result."""
        ignored = {"weights", "preset", "devices", "accumulate", "save_every"}
        settings = self.model_dump(mode="json", include=Recipe.model_fields.keys() - ignored)
        return VERSION, settings, self.parts

    def steps_for(self, images: int) -> int:
        usual = min(max(EPOCHS * images, FEWEST_CROPS), MOST_CROPS)
        length = NETWORKS[self.network].backbone.length
        crops = self.epochs * images if self.epochs else usual * length
        return self.steps or ceil(crops / self.batch)

    def hold_back(self, frames: Sequence[Frame]) -> tuple[list[Frame], list[Frame]]:
        """Those to learn from, and those that early stopping judges by. They share no copies."""
        distinct = shuffled(frames, self.seed)
        is_usual = self.early_stopping is None and len(distinct) >= FEWEST_TO_STOP_EARLY
        if not (self.early_stopping or is_usual):
            return list(frames), []
        if len(distinct) < 2:
            raise SegfuseError(
                "early stopping holds images back, so it needs at least two. "
                "Add images, or set `early_stopping: false`."
            )
        held_back = distinct[: min(ceil(HELD_BACK_SHARE * len(distinct)), MOST_HELD_BACK)]
        contents = {frame.digest for frame in held_back}
        return [frame for frame in frames if frame.digest not in contents], held_back


class ProbeRecipe(Recipe):
    """Shorter than the student's, and on a sample, since there is one probe per teacher."""

    batch: int = Field(default=4, ge=2)
    early_stopping: bool | None = False
    images: int = Field(default=500, ge=2)

    def steps_for(self, images: int) -> int:
        return self.steps or ceil((self.epochs or 5) * images / self.batch)

    def identity(self) -> object:
        return super().identity(), "probe"

    def split(self, frames: Sequence[Frame]) -> tuple[list[Frame], list[Frame]]:
        """Four fifths of a sample to learn from, and a fifth to hold back."""
        sample = shuffled(frames, self.seed)[: self.images]
        if len(sample) < 2:
            raise SegfuseError(
                "the policy 'certainty' holds images back, so it needs at least two. "
                "Add images, or name a teacher as the policy."
            )
        held_back = ceil(len(sample) / 5)
        return sample[held_back:], sample[:held_back]
