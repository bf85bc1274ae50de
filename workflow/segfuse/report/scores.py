"""`scores.csv`, and tables for the terminal."""

import csv
from collections.abc import Sequence
from io import StringIO
from math import isnan
from typing import NamedTuple

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from segfuse.data.classes import MEAN, Classes
from segfuse.scoring.iou import class_mean

FILE_NAME = "scores.csv"
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


class Score(NamedTuple):
    name: str
    split: str
    iou: Sequence[float]

    @property
    def miou(self) -> float:
        return class_mean(np.array(self.iou))


def scores_csv(scores: Sequence[Score], classes: Classes) -> bytes:
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["name", "split", "class", "iou"])
    for score in scores:
        for name, value in zip([*classes, MEAN], [*score.iou, score.miou], strict=True):
            number = "" if isnan(value) else f"{value:.4f}"
            writer.writerow([_inert(score.name), score.split, _inert(name), number])
    return text.getvalue().encode()


def miou_table(scores: Sequence[Score]) -> Table:
    """A row for each teacher, the labels and the student, and a column for each split."""
    names, splits = dict.fromkeys(s.name for s in scores), sorted({s.split for s in scores})
    mious = {(score.name, score.split): score.miou for score in scores}
    rows = [(name, [mious.get((name, split), np.nan) for split in splits]) for name in names]
    return _table(["mIoU (%)", *splits], rows)


def class_table(iou: Sequence[float], classes: Classes) -> Table:
    rows = [(name, [value]) for name, value in zip(classes, iou, strict=True)]
    return _table(["class", "IoU (%)"], [*rows, ("mIoU", [class_mean(np.array(iou))])])


def _table(headings: Sequence[str], rows: Sequence[tuple[str, Sequence[float]]]) -> Table:
    table = Table(*headings, box=box.SIMPLE_HEAD)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, values in rows:
        table.add_row(Text(name), *("-" if isnan(value) else f"{value:.1f}" for value in values))
    return table


def _inert(name: str) -> str:
    """A spreadsheet must not take a name for a formula."""
    return f"'{name}" if name.startswith(FORMULA_SIGNS) else name
