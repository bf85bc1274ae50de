"""The mean and the spread over a student's seeds, as in Table S4."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from segfuse.data.classes import MEAN, Classes
from segfuse.report.scores import Score
from segfuse.report.tables import Table
from segfuse.scoring.iou import PerClass, class_mean
from segfuse.storage.csv_files import encode_csv

FILE_NAME = "seeds.csv"


class Spread(NamedTuple):
    """The arrays have a value for each class, and then one for the mIoU."""

    name: str
    split: str
    mean: PerClass
    deviation: PerClass
    seeds: int

    @property
    def score(self) -> Score:
        return Score(self.name, self.split, self.mean[:-1].tolist(), self.mean[-1])


def spreads(scores: Sequence[Score], groups: Mapping[str, Sequence[str]]) -> list[Spread]:
    """`groups` has the names of each student's seeds."""
    found = []
    for name, members in groups.items():
        for split in dict.fromkeys(score.split for score in scores if score.name in members):
            runs = [[*s.iou, s.miou] for s in scores if s.name in members and s.split == split]
            # A class that the truth lacks has an IoU only for the seeds that predict it.
            columns = [column[~np.isnan(column)] for column in np.transpose(runs)]
            mean = np.array([class_mean(column) for column in columns])
            deviation = np.array([c.std(ddof=1) if len(c) > 1 else np.nan for c in columns])
            found.append(Spread(name, split, mean, deviation, len(runs)))
    return found


def seeds_csv(found: Sequence[Spread], classes: Classes) -> bytes:
    rows = (
        (each.name, each.split, *cells, each.seeds)
        for each in found
        for cells in zip([*classes, MEAN], each.mean, each.deviation, strict=True)
    )
    return encode_csv(["name", "split", "class", "iou", "standard_deviation", "seeds"], rows)


def seeds_table(found: Sequence[Spread], classes: Classes) -> Table:
    def cell(mean: float, deviation: float) -> str | float:
        return mean if np.isnan(deviation) else f"{mean:.1f} ± {deviation:.1f}"

    rows = [
        (name, *(cell(each.mean[row], each.deviation[row]) for each in found))
        for row, name in enumerate([*classes, "mIoU"])
    ]
    return Table(["IoU (%)", *(f"{each.name}\n{each.split}" for each in found)], rows)
