"""What the other stages may ask of a teacher."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from segfuse.arrays import Labels, Softmax
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.storage.hashing import digest


class Prediction(NamedTuple):
    """In the run's classes. The softmax map may be smaller than the image."""

    labels: Labels
    softmax: Softmax | None


class Teacher(Protocol):
    has_class: tuple[bool, ...]

    def key(self, frame: Frame) -> str:
        """The hash of all that decides the prediction, and of nothing else: no name, no path."""

    def has_softmax(self, frame: Frame) -> bool: ...

    def predict(self, frames: Sequence[Frame], with_softmax: bool) -> Iterator[Prediction]: ...


class StoredPredictions(LabelSource, Protocol):
    """A teacher's predictions, which any thread may read in any order."""

    has_class: tuple[bool, ...]
    softmax_scale: float

    def has_softmax(self, frame: Frame) -> bool: ...

    def softmax(self, frame: Frame) -> Softmax: ...


def fingerprint(source: LabelSource | Teacher, frames: Iterable[Frame]) -> str:
    """Tells teachers apart by content, where a name or a place in the list must not count."""
    return digest(sorted(source.key(frame) for frame in frames))
