"""The training loop."""

import logging
from math import cos, pi
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError
from segfuse.networks.card import Card
from segfuse.networks.device import has_bfloat16
from segfuse.networks.segmenter import Segmenter
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.training.recipe import Recipe

BACKBONE_RATE = 0.25  # of the learning rate, for weights that come from ImageNet
WARM_UP = 0.05  # of the steps
MAX_GRADIENT_NORM = 10.0
MAX_SKIPPED_STEPS = 10

log = logging.getLogger(__name__)


class Method[Batch](Protocol):
    """Turns batches into a loss."""

    steps: int

    def batch(self, step: int) -> Batch:
        """Called ahead of time, on other threads."""

    def loss(self, segmenter: Segmenter, batch: Batch) -> Tensor: ...


def train[Batch](
    method: Method[Batch], classes: Classes, recipe: Recipe, weights: Path | None
) -> Segmenter:
    torch.manual_seed(recipe.seed)
    segmenter = Segmenter(Card(network=recipe.network, classes=classes))
    if weights:
        segmenter.load_pretrained(weights)
    optimiser = _optimiser(segmenter, recipe, BACKBONE_RATE if weights else 1.0)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate(step, method.steps))
    log.info("Training %s on %s for %d steps", recipe.network, segmenter.device, method.steps)

    skipped = 0
    batches = parallel_map(method.batch, range(method.steps))
    for step, batch in enumerate(with_progress(batches, method.steps, "steps"), start=1):
        with mixed_precision(segmenter.device):
            loss = method.loss(segmenter, batch)
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(segmenter.parameters(), MAX_GRADIENT_NORM).isfinite():
            skipped += 1
            optimiser.zero_grad()
        if not loss.isfinite() or skipped > MAX_SKIPPED_STEPS:
            raise SegfuseError(f"training diverged at step {step}. Lower its `learning_rate`.")
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    if skipped:
        log.warning("Skipped %d steps whose gradient was not finite", skipped)
    return segmenter.eval()


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16, where the hardware computes in it."""
    is_native = has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16 if is_native else None, enabled=is_native)


def _optimiser(segmenter: Segmenter, recipe: Recipe, backbone_rate: float) -> torch.optim.Optimizer:
    groups = [
        {
            "params": part.parameters(),
            "lr": recipe.learning_rate * (backbone_rate if name == "backbone" else 1),
        }
        for name, part in segmenter.network.named_children()
    ]
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)


def _rate(step: int, steps: int) -> float:
    """A linear warm-up, and a cosine down to zero."""
    return min((step + 1) / (WARM_UP * steps), (1 + cos(pi * step / steps)) / 2)
