"""`predictions:`, a folder of label maps and softmax maps."""

from pathlib import Path

from segfuse.settings import Location
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.teachers.softmax_files import ArrayForm


class PredictionsSettings(GivenTeacher, ArrayForm):
    predictions: Location
    validation_predictions: Location | None = None

    @property
    def inputs(self) -> list[Path]:
        return [folder for folder in (self.predictions, self.validation_predictions) if folder]
