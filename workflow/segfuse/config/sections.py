"""The sections for data and teachers. docs/config.md explains each key."""

from typing import Self

from pydantic import PositiveInt, model_validator

from segfuse.errors import SegfuseError
from segfuse.settings import Location, Settings
from segfuse.teachers.kinds.checkpoint import CheckpointSettings
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.teachers.kinds.factory import FactorySettings
from segfuse.teachers.kinds.model import ModelSettings
from segfuse.teachers.kinds.predictions import PredictionsSettings
from segfuse.training.methods.settings import TrainedSettings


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


class FormerStudent(Settings):
    """The student of an earlier round, as a teacher."""

    round: int


TeacherSettings = GivenTeacher | TrainedSettings

# The key that tells which kind a teacher is.
TEACHER_KINDS: dict[str, type[TeacherSettings]] = {
    "predictions": PredictionsSettings,
    "checkpoint": CheckpointSettings,
    "model": ModelSettings,
    "factory": FactorySettings,
    "train": TrainedSettings,
}
