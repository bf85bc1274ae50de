"""The course of a training, as a CSV file and for TensorBoard."""

import csv
import logging
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from segfuse.storage.outputs import Outputs

FOLDER, EVENTS_SUFFIX = "curves", ".segfuse"

log = logging.getLogger(__name__)


class Point(NamedTuple):
    step: int
    epoch: float
    seconds: float
    learning_rate: float
    loss: float | None
    """The mean since the point before. None if no step counted."""
    gradient_norm: float | None
    skipped_steps: int
    held_back_miou: float | None


def read_curves(outputs: Outputs, name: str) -> list[dict[str, str]]:
    """No rows, unless the table is as a training left it."""
    if not outputs.is_current(table := _table_of(name), ""):
        return []
    return list(csv.DictReader((outputs.root / table).read_text().splitlines()))


def _table_of(name: str) -> str:
    return f"{FOLDER}/{quote(name, safe=' ').replace('.', '%2E')}/curves.csv"


class Curves:
    """Its points replace those of any earlier training of that name."""

    def __init__(self, outputs: Outputs, name: str):
        from tensorboardX.event_file_writer import EventsWriter

        folder = (outputs.root / _table_of(name)).parent
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob(f"events.out.tfevents.*{EVENTS_SUFFIX}"):
            earlier.unlink(missing_ok=True)
        self._events = EventsWriter(str(folder / "events"), EVENTS_SUFFIX)
        self._outputs, self._table = outputs, _table_of(name)
        self._lines = [",".join(Point._fields)]
        if outputs.is_edited(self._table):
            log.warning("Kept your edits to %s. Delete it to have it renewed.", self._table)

    def add(self, points: Iterable[Point]) -> None:
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.summary import scalar

        for point in points:
            self._lines.append(",".join("" if x is None else f"{x:.7g}" for x in point))
            for tag, value in point._asdict().items():
                if tag not in ("step", "seconds") and value is not None:
                    summary = scalar(tag, value)
                    event = Event(wall_time=point.seconds, step=point.step, summary=summary)
                    self._events.write_event(event)
        self._events.flush()
        if not self._outputs.is_edited(self._table):  # which is no reason to stop a training
            self._outputs.write(self._table, "\n".join([*self._lines, ""]).encode())

    def close(self) -> None:
        self._events.close()
