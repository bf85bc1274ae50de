"""`scores.csv`, and its tables for people."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from segfuse.data.classes import MEAN, Classes
from segfuse.report.tables import Table, by_class
from segfuse.scoring.iou import class_mean
from segfuse.storage.csv_files import encode_csv

FILE_NAME = "scores.csv"


class Score(NamedTuple):
    name: str
    split: str
    iou: Sequence[float]
    mean_of_seeds: float | None = None

    @property
    def miou(self) -> float:
        return self.mean_of_seeds or class_mean(np.array(self.iou))


def scores_csv(scores: Sequence[Score], classes: Classes) -> bytes:
    rows = (
        (score.name, score.split, name, value)
        for score in scores
        for name, value in zip([*classes, MEAN], [*score.iou, score.miou], strict=True)
    )
    return encode_csv(["name", "split", "class", "iou"], rows)


def miou_table(scores: Sequence[Score]) -> Table:
    """A row for each teacher, the labels and the student, and a column for each split."""
    names, splits = dict.fromkeys(s.name for s in scores), sorted({s.split for s in scores})
    mious = {(score.name, score.split): score.miou for score in scores}
    rows = [(name, *(mious.get((name, split)) for split in splits)) for name in names]
    return Table(["mIoU (%)", *splits], rows)


def class_table(iou: Sequence[float], classes: Classes, means: Mapping[str, float]) -> Table:
    values = [*zip(classes, iou, strict=True), ("mIoU", class_mean(np.array(iou))), *means.items()]
    return Table(["class", "IoU (%)"], values)


def iou_table(scores: Sequence[Score], classes: Classes) -> Table:
    """Of one split."""
    return by_class("IoU (%)", [*classes, "mIoU"], {s.name: [*s.iou, s.miou] for s in scores})
