"""The sections of the config. docs/config.md explains each key."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from segfuse.data.classes import Classes, parse_classes
from segfuse.errors import SegfuseError
from segfuse.labelling.methods import METHODS
from segfuse.networks import card
from segfuse.networks.catalogue import NetworkName
from segfuse.policies.choice import PolicySetting
from segfuse.settings import Location, Settings, one_of
from segfuse.training.recipe import Recipe

ClassList = Annotated[Classes, BeforeValidator(parse_classes)]


class Split(Settings):
    images: Location | None = None
    labels: Location | None = None
    scenes: PositiveInt | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if not (self.images or self.scenes):
            raise SegfuseError("give the folder of its images, as `images:`.")
        if self.scenes and (self.images or self.labels):
            raise SegfuseError(
                "`scenes:` are drawn in place of `images:` and `labels:`. Remove it."
            )
        return self

    @property
    def has_labels(self) -> bool:
        return bool(self.labels or self.scenes)


class PredictionsSettings(Settings):
    predictions: Location
    validation_predictions: Location | None = None
    classes: ClassList | None = None
    class_map: dict[str, str | None] = Field(default_factory=dict)


def _checkpoint_file(path: Path) -> Path:
    file = path / card.FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise SegfuseError(f"there is no file {file}. Check the path.")
    return file


class CheckpointSettings(Settings):
    checkpoint: Annotated[Location, AfterValidator(_checkpoint_file)]
    network: NetworkName | None = None
    class_map: dict[str, str | None] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_that_network(self) -> Self:
        stored = card.read_card(self.checkpoint).network
        if self.network not in (None, stored):
            raise SegfuseError(f"{self.checkpoint} holds a {stored}. Correct or remove `network:`.")
        return self


class TrainedSettings(Recipe):
    train: Annotated[str, one_of(["source_only"], "training method")]


TeacherSettings = PredictionsSettings | CheckpointSettings | TrainedSettings

# The key that tells which kind a teacher is.
TEACHER_KINDS: dict[str, type[TeacherSettings]] = {
    "predictions": PredictionsSettings,
    "checkpoint": CheckpointSettings,
    "train": TrainedSettings,
}


def _odd(kernel: int) -> int:
    if kernel < 1 or kernel % 2 == 0:
        raise SegfuseError(f"must be a positive odd number, such as 13, not {kernel}.")
    return kernel


class FusionSettings(Settings):
    method: Annotated[str, one_of(METHODS, "fusion method")] = "channel"
    policy: PolicySetting = "auto"
    kernel: Annotated[int, AfterValidator(_odd)] = 13
    seed: NonNegativeInt = 0
