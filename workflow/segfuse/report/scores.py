"""`scores.csv`, and tables for the terminal."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from segfuse.data.classes import MEAN, Classes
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
    rows = [(name, [mious.get((name, split), np.nan) for split in splits]) for name in names]
    return text_table(["mIoU (%)", *splits], rows)


def class_table(iou: Sequence[float], classes: Classes, means: Mapping[str, float]) -> Table:
    values = [*zip(classes, iou, strict=True), ("mIoU", class_mean(np.array(iou))), *means.items()]
    return text_table(["class", "IoU (%)"], [(name, [value]) for name, value in values])


def text_table(headings: Sequence[str], rows: Sequence[tuple[str, Sequence[float | str]]]) -> Table:
    table = Table(*headings, box=box.SIMPLE_HEAD)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, values in rows:
        table.add_row(Text(name), *map(_cell, values))
    return table


def _cell(value: float | str) -> str:
    return value if isinstance(value, str) else "-" if isnan(value) else f"{value:.1f}"
