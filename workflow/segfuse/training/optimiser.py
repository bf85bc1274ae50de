"""The optimiser, and its rate at each step."""

from collections.abc import Sequence
from math import cos, pi
from typing import Any

import torch
from torch import nn

from segfuse.training.recipe import Recipe

MOMENTUM = 0.9
COSINE_WARM_UP = 0.05  # of the steps
POLY_POWER = 0.9


class Optimiser:
    """The network's, and those of the objective. All follow one schedule."""

    def __init__(
        self, network: nn.Module, recipe: Recipe, others: Sequence[torch.optim.Optimizer] = ()
    ):
        self.recipe, self.all = recipe, [_for_network(network, recipe), *others]
        self._peaks = [group["lr"] for group in self.groups]

    @property
    def groups(self) -> list[dict[str, Any]]:
        return [group for each in self.all for group in each.param_groups]

    def set_rate(self, step: int, steps: int) -> float:
        """For the step of this index. Returns the head's rate."""
        factor = _factor(self.recipe, step, steps)
        for group, peak in zip(self.groups, self._peaks, strict=True):
            group["lr"] = peak * factor
        return self.recipe.learning_rate * factor

    def step(self) -> None:
        for each in self.all:
            each.step()

    def forget(self) -> None:
        """Its momentum, as if it were new."""
        for each in self.all:
            each.state.clear()

    def state_dict(self) -> list[dict[str, Any]]:
        return [each.state_dict() for each in self.all]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for each, state in zip(self.all, states, strict=True):
            each.load_state_dict(state)


def _for_network(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    rate, decay, is_nesterov = recipe.learning_rate, recipe.weight_decay, recipe.optimiser != "sgd"
    rates = {"backbone": rate * recipe.backbone_share}
    groups = [
        {"params": part.parameters(), "lr": rates.get(name, rate)}
        for name, part in network.named_children()
    ]
    if recipe.optimiser == "adamw":
        return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)
    return torch.optim.SGD(groups, rate, MOMENTUM, weight_decay=decay, nesterov=is_nesterov)


def _factor(recipe: Recipe, step: int, steps: int) -> float:
    done = recipe.stop_at * step / steps
    if recipe.schedule == "cosine":
        warm_steps = steps * (COSINE_WARM_UP if recipe.warm_up is None else recipe.warm_up)
        return min((step + 1) / max(warm_steps, 1), (1 + cos(pi * done)) / 2)
    if step < (warm_steps := steps * (recipe.warm_up or 0)):
        return 0.1 + 0.9 * step / warm_steps
    factors = {"poly": (1 - done) ** POLY_POWER, "constant": 1, "drop": 1 if done < 0.5 else 0.1}
    return float(factors[recipe.schedule])
