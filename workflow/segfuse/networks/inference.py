"""Running a network over images."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.networks.segmenter import Segmenter
from segfuse.parallel import parallel_map


@torch.inference_mode()
def softmax_maps(segmenter: Segmenter, frames: Sequence[Frame]) -> Iterator[Tensor]:
    """A (C, H, W) float32 map per frame, on the network's device."""
    segmenter.eval()
    images = parallel_map(lambda frame: torch.from_numpy(np.array(frame.read())), frames)
    for frame, image in zip(frames, images, strict=True):
        softmax = segmenter(image[None])[0].softmax(0)
        if not softmax[0].sum().isfinite():
            raise SegfuseError(f"the network gives NaN for {frame.path}. Check its weights.")
        yield softmax
