"""The optimiser, and its rate at each step."""

from math import cos, pi

import torch
from torch import nn

from segfuse.training.recipe import Recipe

MOMENTUM = 0.9
WARM_UP = 0.05  # of the steps
POLY_POWER = 0.9


def make_optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    groups = [
        {"params": part.parameters(), "share": recipe.backbone_share if name == "backbone" else 1}
        for name, part in network.named_children()
    ]
    rate, decay, is_nesterov = recipe.learning_rate, recipe.weight_decay, recipe.optimiser != "sgd"
    if recipe.optimiser == "adamw":
        return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)
    return torch.optim.SGD(groups, rate, MOMENTUM, weight_decay=decay, nesterov=is_nesterov)


def set_rate(optimiser: torch.optim.Optimizer, recipe: Recipe, step: int, steps: int) -> float:
    """For the step of this index. Returns the head's rate."""
    if recipe.schedule == "poly":
        factor = (1 - step / steps) ** POLY_POWER
    else:
        factor = min((step + 1) / (WARM_UP * steps), (1 + cos(pi * step / steps)) / 2)
    rate: float = recipe.learning_rate * factor
    for group in optimiser.param_groups:
        group["lr"] = rate * group["share"]
    return rate
