"""A frozen vision transformer, which describes each patch of an image."""

import json
from collections.abc import Iterable, Iterator
from math import prod, sqrt
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from segfuse.data.images import Frame
from segfuse.errors import SegfuseError, listed
from segfuse.networks.catalogue import IMAGENET_MEAN, IMAGENET_STD
from segfuse.networks.device import best_device, has_bfloat16
from segfuse.parallel import parallel_map
from segfuse.teachers.formats.transformers_folder import PREPROCESSOR

SMALLEST_PATCH = 4  # pixels of the image: enlarging it further would show nothing new
STEPS_PER_UNIT = 16  # a patch's features get a mean square of 1, so that ±8 fits a byte


class Backbone:
    def __init__(self, folder: Path, patches: int):
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        self.device, self.patches = best_device(), patches
        dtype = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        try:
            self.network, report = transformers.AutoModel.from_pretrained(
                folder, dtype=dtype, trust_remote_code=False, output_loading_info=True
            )
            settings = folder / PREPROCESSOR
            processor = json.loads(settings.read_bytes()) if settings.exists() else {}
        except Exception as error:  # each model has errors of its own
            raise SegfuseError(f"judge.backbone: transformers cannot load it: {error}") from None
        # transformers would go on, with random weights in place of those that it lacks.
        if missing := sorted(k for k in report["missing_keys"] if not k.startswith("pooler.")):
            raise SegfuseError(f"judge.backbone: it lacks {listed(missing, 4)}. Check the model.")
        self.patch = getattr(self.network.config, "patch_size", 0)
        if not (self.patch and hasattr(self.network.config, "hidden_size")):
            raise SegfuseError("judge.backbone: it is no vision transformer. Use DINOv2 or a ViT.")
        self.network.to(self.device)
        self.mean = 255 * np.float32(processor.get("image_mean", IMAGENET_MEAN))
        self.std = 255 * np.float32(processor.get("image_std", IMAGENET_STD))

    def describe(self, frames: Iterable[Frame]) -> Iterator[NDArray[np.uint8]]:
        """For each frame (rows, columns, features), where 128 is zero."""
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # an image for each core is faster than all cores on one image
        try:
            yield from parallel_map(lambda frame: self._features(self._prepare(frame)), frames)
        finally:
            torch.set_num_threads(threads)

    def _prepare(self, frame: Frame) -> NDArray[np.float32]:
        """At about `patches` patches, with the image's proportions."""
        side = max(SMALLEST_PATCH, sqrt(prod(frame.shape) / self.patches))
        height, width = (self.patch * max(1, round(length / side)) for length in frame.shape)
        image = frame.read().resize((width, height), Image.Resampling.BICUBIC)
        return np.asarray((np.asarray(image) - self.mean) / self.std)

    @torch.inference_mode()
    def _features(self, image: NDArray[np.float32]) -> NDArray[np.uint8]:
        rows, columns = (length // self.patch for length in image.shape[:2])
        batch = torch.from_numpy(image).to(self.device, self.network.dtype).permute(2, 0, 1)[None]
        tokens = self.network(batch, interpolate_pos_encoding=True).last_hidden_state[0]
        patches = tokens[-rows * columns :].float()  # after the class token and any registers
        steps = STEPS_PER_UNIT * torch.nn.functional.rms_norm(patches, patches.shape[1:])
        grid = (steps + 128).round().clamp(0, 255).byte().unflatten(0, (rows, columns))
        return np.asarray(grid.cpu().numpy())
