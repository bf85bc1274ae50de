"""The layout of the cache: `labels/<key>` and `softmax/<key>` for each prediction."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from segfuse.arrays import UNLABELLED, Labels, Softmax
from segfuse.cache.arrays import METADATA, ChunkArray
from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.storage.atomic import write_atomically
from segfuse.teachers.teacher import Prediction, Teacher

FORMAT_KEY, FORMAT = "segfuse_cache_format", 1
GROUP = {"zarr_format": 3, "node_type": "group", "attributes": {FORMAT_KEY: FORMAT}}

log = logging.getLogger(__name__)


def check_cache(root: Path) -> None:
    """The folder must be free, or a cache in a format that this version knows."""
    if any(root.glob("[!.]*")) and _format(root) != FORMAT:
        raise SegfuseError(
            f"{root} is neither empty nor a segfuse cache of format {FORMAT}. Set `cache:` to "
            "another folder, or upgrade segfuse if a newer one wrote it."
        )


def _format(root: Path) -> object:
    try:
        return json.loads((root / METADATA).read_bytes())["attributes"][FORMAT_KEY]
    except (FileNotFoundError, KeyError, ValueError):
        return None


def create_cache(root: Path) -> None:
    for group in (root, root / "labels", root / "softmax"):
        if not (group / METADATA).exists():
            write_atomically(group / METADATA, json.dumps(GROUP).encode())


class CachedPredictions:
    """The part of the cache that belongs to one teacher."""

    def __init__(self, root: Path, teacher: Teacher):
        self.root = root
        self.teacher = teacher
        self.has_class = teacher.has_class

    def key(self, frame: Frame) -> str:
        return self.teacher.key(frame)

    def labels(self, frame: Frame) -> Labels:
        return self._arrays(frame)[0].read()

    def softmax(self, frame: Frame) -> Softmax:
        return self._arrays(frame)[1].read()

    def fill(self, frames: Sequence[Frame]) -> list[Path]:
        """Have the teacher predict what the cache lacks. Returns the files of all the frames."""
        missing = [f for f in frames if not all(array.exists() for array in self._arrays(f))]
        if missing:
            stored = parallel_map(
                self._store, zip(missing, self.teacher.predict(missing), strict=True)
            )
            list(with_progress(stored, len(missing), "images"))
        log.info(
            "%d images predicted, %d found in the cache", len(missing), len(frames) - len(missing)
        )
        arrays = [array for frame in frames for array in self._arrays(frame)]
        return [file for array in arrays for file in (array.metadata, array.chunk)]

    def _store(self, item: tuple[Frame, Prediction]) -> None:
        frame, prediction = item
        for array, values in zip(self._arrays(frame), prediction, strict=False):
            assert values is not None
            array.write(values)

    def _arrays(self, frame: Frame) -> list[ChunkArray]:
        key = self.key(frame)
        arrays = [ChunkArray(self.root / "labels" / key, ("y", "x"), UNLABELLED)]
        if self.teacher.has_softmax(frame):
            arrays.append(ChunkArray(self.root / "softmax" / key, ("class", "y", "x"), 0))
        return arrays
