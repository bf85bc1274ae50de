"""Time an epoch of training against a plain float32 loop with a DataLoader.

    python benchmarks/training.py DATA/camvid.yaml

Both train DeepLabv3+ on MobileNetV2, on as many crops of the same size. segfuse's time includes
counting the classes, building the network and writing it.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import yaml
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset

from segfuse.data.images import find_frames
from segfuse.data.masks import MaskFolder
from segfuse.memory import reuse_freed_memory
from segfuse.networks.device import best_device
from segfuse.networks.segmenter import build_network
from segfuse.networks.winograd import Conv3x3
from segfuse.storage.outputs import Outputs
from segfuse.training.course import Course
from segfuse.training.loop import train
from segfuse.training.recipe import Recipe


class PlainCrops(Dataset):
    def __init__(self, pairs, side):
        self.pairs, self.side = pairs, side

    def __len__(self):
        return len(self.pairs)

    def __getitem__(self, index):
        image, labels = (torch.tensor(np.array(Image.open(path))) for path in self.pairs[index])
        top, left = (int(torch.randint(length - self.side + 1, ())) for length in labels.shape)
        window = slice(top, top + self.side), slice(left, left + self.side)
        return image[window].permute(2, 0, 1) / 255, labels[window].long()


def plain_epoch(course):
    recipe, device = course.recipe, best_device()
    network = build_network(recipe.network, len(course.classes)).to(device)
    for module in network.modules():
        if isinstance(module, Conv3x3):
            module.__class__ = nn.Conv2d
        if isinstance(module, nn.Dropout):
            module.p = 0
    optimiser = torch.optim.AdamW(network.parameters())
    pairs = [(frame.path, course.labels.files[frame.name]) for frame in course.frames]
    crops = PlainCrops(pairs, recipe.crop.width)
    loader = DataLoader(crops, recipe.batch, True, num_workers=2, multiprocessing_context="fork")
    for images, labels in loader:
        logits = network(images.to(device))
        nn.functional.cross_entropy(logits, labels.to(device), ignore_index=255).backward()
        optimiser.step()
        optimiser.zero_grad()


def seconds(work, course):
    start = time.perf_counter()
    work(course)
    return time.perf_counter() - start


def main(file):
    config = yaml.safe_load(file.read_text())
    classes, images, labels = tuple(config["classes"]), *config["target"].values()
    frames, masks = (
        find_frames(file.parent / images)[:120],
        MaskFolder(file.parent / labels, classes),
    )
    with tempfile.TemporaryDirectory() as folder:
        recipes = [Recipe(weights=None, epochs=1, crop=side) for side in (192, 352)]
        outputs = Outputs(Path(folder))
        courses = [Course("timed", outputs, r, None, classes, frames, masks) for r in recipes]
        baselines = [seconds(plain_epoch, course) for course in courses]
        reuse_freed_memory()  # as the command line does
        for course, baseline in zip(courses, baselines, strict=True):
            ours = seconds(train, course)
            print(
                f"| {course.recipe.crop} | {ours:.1f} | {baseline:.1f} | {baseline / ours:.2f}x |"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
