"""Small networks, as a user's own code would define them."""

import os
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional


class Small(nn.Module):
    """It sees 7x7 pixels, and its logits have half the image's size unless `stride` is 1."""

    def __init__(self, classes=3, stride=2, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.layers = nn.Sequential(
            nn.Conv2d(3, 8, 3, 1, 1),
            nn.BatchNorm2d(8),
            nn.Tanh(),
            nn.Conv2d(8, classes, 5, stride, 2, bias=False),
        )

    def forward(self, images):
        return 20 * self.layers(images)


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, images):
        return self.function(images)


def ending_in(ending):
    small = Small(stride=1).eval()
    endings = {
        "softmax": lambda logits: logits.softmax(1),
        "argmax": lambda logits: logits.argmax(1),
        "channels_last": lambda logits: logits.movedim(1, 3),
        "dict": lambda logits: {"aux": -logits, "out": logits},
        "pair": lambda logits: (-logits, logits),
        "nan": lambda logits: logits * torch.nan,
        "error": lambda logits: 1 / 0,
    }
    return Calls(lambda images: endings[ending](small(images)))


def u_net():
    """Its skip connection fits only sizes that 32 divides."""
    return Calls(
        lambda x: x + 0 * functional.interpolate(functional.avg_pool2d(x, 32), scale_factor=32)
    )


def short_of_memory(most):
    def forward(images):
        if len(images) > most:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return images

    return Calls(forward)


def greedy(megabytes):
    """Takes so much memory for each image, one image after the other."""

    def forward(images):
        hoard = [image.new_zeros(megabytes * 250_000) for image in images]
        return images + hoard[0][0]

    return Calls(forward)


def in_half_precision(change):
    """Tells in its output whether it ran in half precision."""

    def forward(images):
        if not torch.is_autocast_enabled(images.device.type):
            return images
        return {"scale": 9 * images, "negate": -images}[change]

    return Calls(forward)


def echo(**arguments):
    raise ValueError(repr(arguments))


class Counted(Small):
    """Notes each image in the folder $WITNESS, with its GPUs. It waits while `shut` is there."""

    def __init__(self, seed=0, seconds=0):
        super().__init__(seed=seed)
        self.seed, self.seconds = seed, seconds

    def forward(self, images):
        witness = Path(os.environ["WITNESS"])
        with (witness / f"seen by {self.seed}").open("a") as notes:
            notes.write(f"{os.environ.get('CUDA_VISIBLE_DEVICES')}\n" * len(images))
        while (witness / "shut").exists():
            time.sleep(0.05)
        time.sleep(self.seconds * len(images))
        return super().forward(images)
