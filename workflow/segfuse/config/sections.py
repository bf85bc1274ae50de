"""The sections for data and teachers."""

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
    """A folder of PNG, JPEG, BMP, TIFF, WebP or PPM files. Subfolders count, and hidden files do
    not. Grey, RGBA and 16-bit images work, and an EXIF rotation is applied."""
    labels: Location | None = None
    """A folder of ground truth, with a file for every image. For `target` it is optional, and only
    scoring, the policy `oracle` and the objective `oracle` use it. For `calibration`, images
    without a file are left out."""
    scenes: PositiveInt | None = None
    """In place of `images` and `labels`: draw this many synthetic street scenes, at noon for
    `source` and at dusk otherwise. Needs `classes: scenes`."""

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
