"""`predictions:`, a folder of label maps and softmax maps."""

from pathlib import Path

from segfuse.settings import Location
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.teachers.softmax_files import ArrayForm

SPLITS = "target", "validation", "calibration"


class PredictionsSettings(GivenTeacher, ArrayForm):
    predictions: Location
    validation_predictions: Location | None = None
    calibration_predictions: Location | None = None

    def folder(self, split: str) -> Path | None:
        others = {
            "validation": self.validation_predictions,
            "calibration": self.calibration_predictions,
        }
        return others.get(split, self.predictions)

    @property
    def inputs(self) -> list[Path]:
        return [folder for folder in map(self.folder, SPLITS) if folder]
