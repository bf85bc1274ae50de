"""A trained student, with its classes and preprocessing."""

from os import PathLike
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from segfuse.arrays import Labels
from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.networks.card import find_checkpoint
from segfuse.networks.segmenter import Segmenter, load_segmenter


class Student(nn.Module):
    def __init__(self, segmenter: Segmenter):
        super().__init__()
        card = segmenter.card
        self.network, self.card, self.classes = segmenter.network, card, card.classes
        self.mean, self.std = (
            nn.Buffer(torch.tensor(values, device=segmenter.device).view(3, 1, 1), persistent=False)
            for values in (card.mean, card.std)
        )

    def forward(self, images: Tensor) -> Tensor:
        """RGB from 0 to 1, (N, 3, H, W), to logits (N, C, H, W)."""
        seen = images.to(self.mean.device)
        if size := self.card.size:
            seen = functional.interpolate(seen, size[::-1], mode="bicubic", antialias=True)
            seen = seen.clamp(0, 1)
        logits = self.network((seen - self.mean) / self.std)
        return functional.interpolate(logits, images.shape[2:], mode="bilinear", align_corners=True)

    @torch.inference_mode()
    def predict(self, image: str | PathLike[str] | Image.Image | NDArray[np.uint8]) -> Labels:
        """Class ids (H, W) for a file, a Pillow image or an RGB array (H, W, 3) of uint8."""
        if isinstance(image, str | PathLike):
            image = Frame("", Path(image)).read()
        pixels = np.array(image.convert("RGB") if isinstance(image, Image.Image) else image)
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
            raise SegfuseError(
                f"expected RGB as uint8 of shape (H, W, 3), not {pixels.dtype} of {pixels.shape}"
            )
        logits = self(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255)
        labels: Labels = logits[0].max(0).indices.byte().cpu().numpy()
        return labels


def load_student(path: str | PathLike[str]) -> Student:
    """From a student's folder or file: in evaluation mode, and on the GPU if there is one."""
    return Student(load_segmenter(find_checkpoint(Path(path)))).eval()
