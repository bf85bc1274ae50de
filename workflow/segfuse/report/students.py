"""The students side by side, as in Table S3."""

from collections.abc import Mapping, Sequence
from itertools import compress
from math import nan
from typing import NamedTuple

import numpy as np

from segfuse.deploying.cost import Cost
from segfuse.report.scores import Score
from segfuse.report.tables import Table
from segfuse.storage.csv_files import Cell, encode_csv

FILE_NAME = "students.csv"
MIOUS = {
    "mIoU before": "that of the labels that it learnt from",
    "after": "its own on the target images",
    "validation": "its own on the validation images",
    "oracle": "that of the same network there, trained on ground truth",
}


class Entry(NamedTuple):
    name: str
    network: str
    objective: str
    labels: str | None
    """The name under which the labels that it learnt from are scored."""
    cost: Cost


def _mious(entries: Sequence[Entry], scores: Sequence[Score]) -> Mapping[str, list[float]]:
    known = {(score.name, score.split): score.miou for score in scores}
    oracles = {e.network: e.name for e in reversed(entries) if e.objective == "oracle"}
    return {
        entry.name: [
            known.get((name or "", split), nan)
            for name, split in [
                (entry.labels, "target"),
                (entry.name, "target"),
                (entry.name, "validation"),
                (oracles.get(entry.network), "validation"),
            ]
        ]
        for entry in entries
    }


def students_csv(entries: Sequence[Entry], scores: Sequence[Score]) -> bytes:
    mious = _mious(entries, scores)
    stages = ["before_target", "after_target", "after_validation", "oracle_validation"]
    rows: list[list[Cell]] = [
        [e.name, e.network, e.objective, *e.cost, *mious[e.name]] for e in entries
    ]
    return encode_csv(["name", "network", "objective", *Cost._fields, *stages], rows)


def students_table(entries: Sequence[Entry], scores: Sequence[Score]) -> Table:
    """Without the columns that would be empty."""
    mious = _mious(entries, scores)
    header = ["Student", "Network", "Parameters (M)", "ms", *MIOUS]
    rows: list[list[Cell]] = [
        [e.name, e.network, e.cost.parameters / 1e6, e.cost.milliseconds, *mious[e.name]]
        for e in entries
    ]
    is_empty = np.isnan(list(mious.values())).all(axis=0)
    return Table(header, rows).without(*compress(MIOUS, is_empty))
