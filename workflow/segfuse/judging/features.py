"""The backbone's features in the cache, under keys that no teacher has a part in."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segfuse.cache.arrays import ChunkArray
from segfuse.cache.groups import create_group
from segfuse.data.images import Frame
from segfuse.progress import with_progress
from segfuse.storage.hashing import digest, file_digest
from segfuse.teachers.formats import transformers_folder

VERSION = 1  # raise it when the same backbone and image would give other features
GROUP = "features"

log = logging.getLogger(__name__)


class Features:
    def __init__(self, cache: Path, backbone: Path, patches: int):
        self.folder = cache / GROUP
        self.backbone = backbone
        self.patches = patches
        contents = [file_digest(file) for file in transformers_folder.files(backbone)]
        self.identity = digest(VERSION, contents, patches)

    def array(self, frame: Frame) -> ChunkArray:
        key = digest(self.identity, frame.digest)
        return ChunkArray(self.folder / key, ("y", "x", "feature"), 0)

    def read(self, frame: Frame) -> NDArray[np.uint8]:
        return self.array(frame).read(lambda: self._describe([frame]))

    def missing(self, frames: Sequence[Frame]) -> list[Frame]:
        return list({f.digest: f for f in frames if not self.array(f).is_sound()}.values())

    def fill(self, frames: Sequence[Frame]) -> None:
        self._describe(self.missing(frames))

    def _describe(self, missing: Sequence[Frame]) -> None:
        if missing:
            from segfuse.judging.backbone import Backbone

            backbone = Backbone(self.backbone, self.patches)
            create_group(self.folder)
            grids = with_progress(backbone.describe(missing), len(missing), "images")
            for frame, grid in zip(missing, grids, strict=True):
                self.array(frame).write(grid)
        log.info("%d images described for the judge", len(missing))
