"""What every layout has: some files for each image, and a few for the whole set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from segfuse.arrays import Labels
from segfuse.data.classes import Classes, palette
from segfuse.data.images import Frame, encode_image
from segfuse.data.masks import LabelSource
from segfuse.exporting.images import portable_image


class File(NamedTuple):
    name: str
    made_from: Callable[[], object]
    """The file is out of date when this changes."""
    content: Callable[[], bytes | Path]
    """A path stands for a link to it."""


@dataclass(frozen=True)
class Layout(ABC):
    frames: Sequence[Frame]
    source: LabelSource
    classes: Classes
    root: Path

    @abstractmethod
    def files_of(self, frame: Frame) -> list[File]: ...

    @abstractmethod
    def summaries(self) -> list[File]:
        """Written last and in this order, so each may read the files before it."""

    @property
    def colours(self) -> Labels:
        """RGB for each of the 256 ids."""
        return np.frombuffer(palette(self.classes), np.uint8).reshape(-1, 3)

    def image(self, name: str, frame: Frame) -> File:
        return File(
            name,
            lambda: (frame.digest, str(frame.path.resolve())),
            lambda: portable_image(frame, Path(name).suffix),
        )

    def mask(self, name: str, frame: Frame, table: Labels) -> File:
        """A PNG with the table's value or colour for each id."""

        def encode() -> bytes:
            return encode_image(Image.fromarray(table[self.source.labels(frame)]))

        return File(name, lambda: (self.source.key(frame), frame.digest, self.classes), encode)


def text_file(name: str, text: str) -> File:
    return File(name, lambda: text, text.encode)
