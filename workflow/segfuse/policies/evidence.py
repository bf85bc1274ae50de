"""What a policy may look at."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import MaskFolder
from segfuse.scoring.iou import PerClass
from segfuse.teachers.teacher import StoredPredictions


@dataclass(frozen=True)
class Evidence:
    classes: Classes
    teachers: Mapping[str, StoredPredictions]
    frames: Sequence[Frame]
    seed: int
    certainty: Callable[[str], PerClass]
    """The result of a teacher's probe."""
    truth: Callable[[], MaskFolder]
    """For the oracle alone."""
