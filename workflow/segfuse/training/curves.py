"""The course of a training, as a CSV file and for TensorBoard."""

import csv
from collections.abc import Iterable
from io import StringIO
from typing import NamedTuple
from urllib.parse import quote

from segfuse.storage.outputs import Outputs

FOLDER, EVENTS_SUFFIX = "curves", ".segfuse"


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


def table_name(name: str) -> str:
    return f"{FOLDER}/{quote(name, safe=' ').replace('.', '%2E')}/curves.csv"


class Curves:
    """Its points replace those of any earlier training of that name."""

    def __init__(self, outputs: Outputs, name: str):
        from tensorboardX.event_file_writer import EventsWriter

        self.outputs, self.name = outputs, table_name(name)
        self._rows = csv.writer(text := StringIO(), lineterminator="\n")
        self._text = text
        self._rows.writerow(Point._fields)
        outputs.write(self.name, text.getvalue().encode())
        folder = (outputs.root / self.name).parent
        for earlier in folder.glob(f"events.out.tfevents.*{EVENTS_SUFFIX}"):
            earlier.unlink(missing_ok=True)
        self._events = EventsWriter(str(folder / "events"), EVENTS_SUFFIX)

    def add(self, points: Iterable[Point]) -> None:
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.summary import scalar

        for point in points:
            self._rows.writerow(f"{x:.6g}" if isinstance(x, float) else x for x in point)
            for tag, value in point._asdict().items():
                if tag not in ("step", "seconds") and value is not None:
                    summary = scalar(tag, value)
                    event = Event(wall_time=point.seconds, step=point.step, summary=summary)
                    self._events.write_event(event)
        self._events.flush()
        self.outputs.write(self.name, self._text.getvalue().encode())

    def close(self) -> None:
        self._events.close()
