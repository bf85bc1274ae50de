"""What a folder of labels was made for. Its ids and file names mean nothing without that."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from segfuse.data.classes import Classes
from segfuse.data.images import Frame, frames_key
from segfuse.errors import SegfuseError, listed
from segfuse.storage.atomic import write_atomically
from segfuse.storage.hashing import digest
from segfuse.storage.outputs import WORK, Outputs


@dataclass(frozen=True)
class Origin:
    outputs: Outputs
    folder: str

    @property
    def file(self) -> Path:
        return self.outputs.root / WORK / "origins-v1" / f"{digest(self.folder)}.json"

    def matches(self, classes: Classes, frames: Sequence[Frame]) -> bool:
        return self._read() == (classes, frames_key(frames))

    @contextmanager
    def becoming(self, classes: Classes, frames: Sequence[Frame]) -> Iterator[None]:
        """Around the writing of the labels. Until that is done, they match no images."""
        self.refuse_moved_classes(classes)
        write_atomically(self.file, json.dumps([classes, None]).encode())
        yield
        write_atomically(self.file, json.dumps([classes, frames_key(frames)]).encode())

    def refuse_moved_classes(self, classes: Classes) -> None:
        """Corrections are kept as they are. They survive only if a class is renamed or appended."""
        outputs, ids = self.outputs, {name.casefold(): at for at, name in enumerate(classes)}
        ids |= {name: at for at, name in enumerate(classes)}
        former = enumerate(self._read()[0])
        moved = [name for at, name in former if ids.get(name, ids.get(name.casefold(), at)) != at]
        names = sorted(outputs.written_in(self.folder)) if moved else []
        masks = [name for name in names if name.endswith(".png")]
        if edited := [outputs.root / name for name in masks if outputs.is_edited(name)]:
            raise SegfuseError(
                f"you corrected {listed(edited, 3)} while the classes {listed(moved)} had other "
                "ids, so those pixels would now mean something else. Put the classes back in "
                "their order, or move the corrected files away."
            )

    def _read(self) -> tuple[Classes, str | None]:
        classes, images = json.loads(self.file.read_bytes()) if self.file.exists() else ([], None)
        return tuple(classes), images
