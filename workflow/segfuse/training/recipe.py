"""The settings of a training run."""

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
MOST_DROPOUT = 0.9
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
        if 0 <= (rate := float(str(typed))) <= MOST_DROPOUT:
            return rate or False
    raise SegfuseError(f"expected true, false, or a rate of up to {MOST_DROPOUT}.")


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
    """Any of the [networks](teachers.md#networks)."""
    weights: Annotated[str | Path | None, BeforeValidator(first_weights)] = "imagenet"
    """What it [starts from](training.md#the-start): `imagenet`, a hub name, a file, a student's
    folder, or `null` for random weights."""
    start: SerializeAsAny[Recipe] | None = None
    """A [training on the source](adaptation.md#starting-from-another-training) to go on from: a
    teacher's name, or settings. The two have the same `network` and `weights`."""
    preset: Annotated[str, one_of(PRESETS, "preset")] | None = None
    """[`paper` or `released`](training.md#presets). Keys that you give override it."""
    seed: Seed = 0
    """For all that is random in the training."""

    epochs: PositiveInt | None = None
    """An epoch is as many crops as there are images. Unless you set it, a training has 35, with
    at least 10,000 crops and at most 400,000. `dinov2` gets 30% of that."""
    steps: PositiveInt | None = None
    """The length in batches, in place of `epochs`."""
    batch: PositiveInt = 8
    """The whole batch, however many devices or passes carry it."""
    early_stopping: bool | None = None
    """Hold images back, and [keep the weights](training.md#early-stopping) that do best on them.
    `null` does so from 200 images."""
    patience: PositiveInt = 10
    """How many checks may fall short of the best before training stops."""

    size: SizeSetting | None = None
    """Resize every image to this width x height first, in training and ever after."""
    crop: Crop | None = None
    """A side of at least 32, width x height, or `whole`. By default a third of the longer side,
    from 192 to 512. It is cut down to the largest image, and smaller ones are padded."""
    zoom: tuple[Zoom, Zoom] = (0.8, 1.25)
    """The range of the random zoom, which half of the crops get."""
    always_zoom: bool = False
    """All crops get the zoom."""
    rare_crops: Share = 0.5
    """The share of crops that are placed on a pixel of a rare class."""
    flip: bool = True
    """Mirror half of the crops."""
    colour_jitter: Share = 0.2
    """From 0 to 1: how far brightness, contrast, saturation and white balance vary."""

    class_balance: Annotated[Share | Literal["released"], or_word("released", Share)] = 0.3
    """From 0 to 1: a class weighs (its share of pixels + 0.001) to the power of minus this. Or
    [`released`](training.md#presets)."""
    hard_pixels: float = Field(default=1, gt=0, le=1)
    """Only this share of the pixels counts, those with the highest loss."""
    optimiser: Annotated[str, one_of(["adamw", "sgd", "nesterov"], "optimiser")] = "adamw"
    """`adamw`, or `sgd` or `nesterov` with a momentum of 0.9. The gradient's norm is clipped at
    10."""
    schedule: Annotated[str, one_of(["cosine", "poly", "constant", "drop"], "schedule")] = "cosine"
    """`cosine`; `poly`, with the power 0.9; `constant`; or `drop`, to a tenth halfway."""
    warm_up: Share | None = None
    """The share of the steps over which the rate rises: from 0 for `cosine`, and else from a tenth.
    By default 0.05 for `cosine`, and else 0."""
    stop_at: float = Field(default=1, gt=0, le=1)
    """The steps cover only this share of the schedule."""
    learning_rate: PositiveFloat = 2e-3
    """The head's peak rate."""
    backbone_rate: NonNegativeFloat | None = None
    """The backbone's share of `learning_rate`. By default 0.25; 0 for `dinov2`, which freezes it;
    and 1 for random weights."""
    weight_decay: NonNegativeFloat = 0.01
    """The optimiser's weight decay."""
    freeze_norms: bool = False
    """Do not train the scale and shift of batch norm."""
    freeze_statistics: bool = False
    """Batch norm uses its stored mean and variance, and keeps them."""
    dropout: Annotated[bool | float, PlainValidator(_dropout)] = Field(
        default=False, json_schema_extra={"minimum": 0, "maximum": MOST_DROPOUT}
    )
    """Use the network's dropout. A number sets its rate."""

    precision: Annotated[str, one_of(["auto", "full"], "precision")] = "auto"
    """`auto` is mixed bfloat16 where the hardware computes in it, and else float32. `full` is
    always float32."""
    devices: int = Field(default=1, ge=1, le=64)
    """[How many GPUs](training.md#several-devices) of one machine, or processes if it has none."""
    accumulate: PositiveInt = 1
    """Each device takes its share of a batch in this many passes, to save memory."""
    save_every: NonNegativeFloat = 60
    """Seconds between the saves that a [killed job](training.md#resuming) goes on from."""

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
    """The most images that a probe uses."""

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
