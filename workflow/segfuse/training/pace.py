"""How fast this machine trains and runs a network, from a few steps on noise."""

import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch

from segfuse.data.classes import Classes
from segfuse.networks.card import Card
from segfuse.networks.segmenter import Segmenter
from segfuse.training.step import mixed_precision

SIDES = {"cpu": 160, "cuda": 512}  # of the images: enough to keep it busy
BATCH = 4


class Pace(NamedTuple):
    training: float
    inference: float
    """Both in seconds per pixel."""
    parameters: int


@cache
def measure_pace(network: str, classes: Classes, is_frozen: bool, precision: str) -> Pace:
    segmenter = Segmenter(Card(network=network, classes=classes))
    segmenter.network.backbone.requires_grad_(not is_frozen)
    side = SIDES[segmenter.device.type]
    images = torch.randint(256, (BATCH, side, side, 3), dtype=torch.uint8)

    def train() -> None:
        with mixed_precision(segmenter.device, precision):
            loss = segmenter(images).logsumexp(1).mean()
        loss.backward()
        loss.item()  # which waits for a GPU

    @torch.no_grad()
    def infer() -> None:
        segmenter.eval()(images).softmax(1).cpu()

    def per_pixel(work: Callable[[], None]) -> float:
        work()
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) / (BATCH * side**2)

    return Pace(per_pixel(train), per_pixel(infer), sum(map(torch.numel, segmenter.parameters())))
