"""Images and their labels, for a training loop of the user's own."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from segfuse.data.classes import parse_classes
from segfuse.data.images import find_frames
from segfuse.data.masks import MaskFolder, require_files
from segfuse.errors import blamed_on

type Pair = tuple[Tensor, Tensor]


class LabelledImages(Dataset[Pair]):
    """RGB from 0 to 1, float32 (3, H, W), and class ids, int64 (H, W), with 255 for unlabelled.

    `classes` is a list of names, a built-in set or a number. `transform(image, labels)` returns
    a new pair.
    """

    def __init__(
        self,
        images: str | PathLike[str],
        labels: str | PathLike[str],
        classes: Sequence[str] | int,
        transform: Callable[[Tensor, Tensor], Pair] | None = None,
    ):
        with blamed_on("classes"):
            self.classes = parse_classes(str(classes) if isinstance(classes, int) else classes)
        self.transform = transform
        self._frames = find_frames(Path(images).absolute())
        self._masks = MaskFolder(Path(labels).absolute(), self.classes)
        require_files(self._frames, self._masks.files, self._masks.folder)
        self.names = tuple(frame.name for frame in self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> Pair:
        frame = self._frames[index]
        image = torch.from_numpy(np.array(frame.read())).permute(2, 0, 1).contiguous() / 255
        labels = torch.from_numpy(self._masks.labels(frame).astype(np.int64))
        return self.transform(image, labels) if self.transform else (image, labels)
