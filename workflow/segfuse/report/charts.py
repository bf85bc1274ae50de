"""Training curves as lines for an SVG of 100 by 100."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

QUANTITIES = {"loss": "Loss", "held_back_miou": "mIoU against held-back labels"}


class Chart(NamedTuple):
    training: str
    quantity: str
    line: str
    lowest: float
    highest: float
    steps: int


def charts(curves: Mapping[str, Sequence[Mapping[str, str]]]) -> Iterator[Chart]:
    """From the rows of each training's `curves.csv`."""
    for name, rows in curves.items():
        for column, title in QUANTITIES.items():
            if points := {int(row["step"]): float(row[column]) for row in rows if row[column]}:
                low, high, steps = min(points.values()), max(points.values()), max(points)
                line = " ".join(
                    f"{100 * step / steps:.1f},{100 * (high - value) / (high - low or 1):.1f}"
                    for step, value in points.items()
                )
                yield Chart(name, title, line, low, high, steps)
