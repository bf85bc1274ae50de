"""The probe of Algorithm S1: how sure a student of one teacher is of each class."""

from collections.abc import Sequence
from pathlib import Path

from segfuse.data.images import Frame
from segfuse.networks.segmenter import load_segmenter
from segfuse.scoring.certainty import mean_certainty
from segfuse.scoring.iou import PerClass
from segfuse.training.agreement import softmax_maps


def certainty(checkpoint: Path, held_back: Sequence[Frame]) -> PerClass:
    student = load_segmenter(checkpoint)
    maps = (result.softmax.cpu().numpy() for result in softmax_maps(student, held_back))
    return mean_certainty(maps, len(student.card.classes))
