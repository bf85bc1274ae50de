"""The settings of a training run. docs/training.md explains each key."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    TypeAdapter,
    field_serializer,
    model_validator,
)

from segfuse.data.images import Frame, shuffled
from segfuse.errors import SegfuseError
from segfuse.names import find_name
from segfuse.networks.card import checkpoint_in, read_card
from segfuse.networks.catalogue import NETWORKS, NetworkName
from segfuse.networks.hub import is_hub_name
from segfuse.networks.procedure import Size, SizeSetting
from segfuse.settings import Settings, locate, one_of, or_word
from segfuse.training.presets import PRESETS, Presets, overlay

VERSION = 2  # raise it when the same recipe and data would give other weights

EPOCHS, FEWEST_CROPS, MOST_CROPS = 35, 10_000, 400_000
SHORTEST_SIDE = 32  # of a crop
FEWEST_TO_STOP_EARLY = 200  # with fewer images, those held back would be too few to judge by
HELD_BACK_SHARE, MOST_HELD_BACK = 0.05, 100


def first_weights(typed: object) -> object:
    if typed is None or (isinstance(typed, str) and find_name(typed, ["imagenet"])):
        return typed and "imagenet"
    if is_hub_name(typed):
        return str(typed)
    if not (file := checkpoint_in(locate(typed))).is_file():
        raise SegfuseError(f"there is no file {file}. Give 'imagenet', a hub name, a file or null.")
    return file


def _dropout(typed: object) -> bool | float:
    with suppress(ValueError):
        return TypeAdapter(bool).validate_python(typed)
    with suppress(ValueError):
        if 0 <= (rate := float(str(typed))) <= 0.9:
            return rate or False
    raise SegfuseError("expected true, false, or a rate of up to 0.9.")


Share = Annotated[float, Field(ge=0, le=1)]
Zoom = Annotated[float, Field(ge=0.1, le=10)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Crop = Annotated[
    SizeSetting | Literal["whole"], or_word("whole", SizeSetting), PlainSerializer(str)
]


class Recipe(Settings):
    model_config = ConfigDict(validate_default=True)  # so that 1 and a typed 1.0 give one key

    presets: ClassVar[Presets] = PRESETS
    usual_length: ClassVar[float] = 1
    beta: ClassVar[float | None] = None
    """For the card, if the method decides it."""
    first_stage: ClassVar[str | None] = None
    """For a method that needs a trained network: the method that usually trains it."""

    network: NetworkName = "deeplabv3plus-mobilenetv2"
    weights: Annotated[str | Path | None, BeforeValidator(first_weights)] = "imagenet"
    start: SerializeAsAny[Recipe] | None = None
    """The training whose weights it goes on from. It has the same `weights`."""
    preset: Annotated[str, one_of(PRESETS, "preset")] | None = None
    seed: Seed = 0

    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    batch: PositiveInt = 8
    early_stopping: bool | None = None
    patience: PositiveInt = 10

    size: SizeSetting | None = None
    crop: Crop | None = None
    zoom: tuple[Zoom, Zoom] = (0.8, 1.25)
    always_zoom: bool = False
    rare_crops: Share = 0.5
    flip: bool = True
    colour_jitter: Share = 0.2

    class_balance: Annotated[Share | Literal["released"], or_word("released", Share)] = 0.3
    hard_pixels: float = Field(default=1, gt=0, le=1)
    optimiser: Annotated[str, one_of(["adamw", "sgd", "nesterov"], "optimiser")] = "adamw"
    schedule: Annotated[str, one_of(["cosine", "poly", "constant", "drop"], "schedule")] = "cosine"
    warm_up: Share | None = None
    stop_at: float = Field(default=1, gt=0, le=1)
    learning_rate: PositiveFloat = 2e-3
    backbone_rate: NonNegativeFloat | None = None
    weight_decay: NonNegativeFloat = 0.01
    freeze_norms: bool = False
    freeze_statistics: bool = False
    dropout: Annotated[bool | float, PlainValidator(_dropout)] = False

    precision: Annotated[str, one_of(["auto", "full"], "precision")] = "auto"
    devices: int = Field(default=1, ge=1, le=64)
    accumulate: PositiveInt = 1
    save_every: NonNegativeFloat = 60

    @classmethod
    def completed(cls, keys: dict[str, Any]) -> dict[str, Any]:
        """From the checkpoint or the training that it starts from, and from the preset."""
        with suppress(SegfuseError):  # the field will report it
            start = first_weights(keys.get("weights"))
            if isinstance(start, Path) and (card := read_card(start)):
                keys = {"network": card.network} | ({"size": card.size} if card.size else {}) | keys
        inherited = {}
        if isinstance(earlier := keys.get("start"), Recipe):
            keys = {"network": earlier.network, "weights": earlier.weights} | keys
            inherited = earlier.model_dump(include={"size", "source_size"} & {*cls.model_fields})
        preset = find_name(str(keys.get("preset")), PRESETS)
        if preset == "released" and "deeplabv2" in str(keys.get("network")).lower():
            keys.setdefault("freeze_norms", True)
        return inherited | (overlay(cls.presets[preset], keys) if preset else keys)

    @field_serializer("start")
    def _with_all_keys(self, start: Recipe | None) -> object:
        """When it is read back, it would inherit any that are missing."""
        return start and start.model_dump(mode="json")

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
        if self.start and (self.start.network, self.start.weights) != (self.network, self.weights):
            raise SegfuseError(
                f"it goes on from its `start:`, a {self.start.network}. "
                "Move `network:` and `weights:` there, or remove them."
            )
        if isinstance(self.crop, Size) and min(self.crop) < SHORTEST_SIDE:
            raise SegfuseError(f"crop: each side must be at least {SHORTEST_SIDE}.")
        if self.epochs and self.steps:
            raise SegfuseError("`epochs:` and `steps:` both set the length. Remove one.")
        # One of those batch norms gets a single value per image.
        least = self.parts * (2 if NETWORKS[self.network].has_batch_norm_in_head else 1)
        if self.batch < least:
            raise SegfuseError(
                f"a batch of {self.batch} is too small for {self.network} in {self.parts} parts. "
                f"Raise `batch:` to {least}, or lower `devices:` or `accumulate:`."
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
        ignored = {"weights", "start", "preset", "devices", "accumulate", "save_every"}
        settings = self.model_dump(mode="json", include=Recipe.model_fields.keys() - ignored)
        return VERSION, settings, self.parts

    def lineage(self) -> object:
        """Recipes that agree in it give the same network from the same data."""
        return self.identity(), self.start.lineage() if self.start else str(self.weights)

    def steps_for(self, images: int) -> int:
        usual = min(max(EPOCHS * images, FEWEST_CROPS), MOST_CROPS)
        length = NETWORKS[self.network].backbone.length * self.usual_length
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

    batch: PositiveInt = 4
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
