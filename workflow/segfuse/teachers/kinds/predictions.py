"""`predictions:`, a folder of label maps and softmax maps."""

from pathlib import Path

from segfuse.settings import Location
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.teachers.softmax_files import ArrayForm

SPLITS = "target", "validation", "calibration"


class PredictionsSettings(GivenTeacher, ArrayForm):
    predictions: Location
    """A folder with a label map, an array or both for each target image."""
    validation_predictions: Location | None = None
    """Predictions for the validation images. Without them the teacher has no validation score."""
    calibration_predictions: Location | None = None
    """Predictions for the [calibration](judge.md#calibration) images. Not needed for exact copies
    of images that the other two folders cover."""

    def folder(self, split: str) -> Path | None:
        others = {
            "validation": self.validation_predictions,
            "calibration": self.calibration_predictions,
        }
        return others.get(split, self.predictions)

    @property
    def inputs(self) -> list[Path]:
        return [folder for folder in map(self.folder, SPLITS) if folder]
