"""One step of the optimiser, on a batch that may be split over processes and passes."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from math import isfinite

import numpy as np
import torch

from segfuse.errors import SegfuseError
from segfuse.networks.device import has_bfloat16
from segfuse.networks.segmenter import Segmenter
from segfuse.parallel import parallel_map
from segfuse.training.objectives.objective import Batch, Objective
from segfuse.training.team import Team

MAX_GRADIENT_NORM = 10.0

type Share = dict[int, Batch]
"""One process's parts of a batch, each under the position of its first crop."""


def shares(objective: Objective, steps: range, team: Team) -> Iterator[Share]:
    batch, parts = objective.recipe.batch, objective.recipe.parts
    bounds = list(pairwise(batch * part // parts for part in range(parts + 1)))

    def own(step: int) -> Sequence[range]:
        return [
            range(step * batch + a, step * batch + b) for a, b in bounds[team.rank :: team.size]
        ]

    positions = chain.from_iterable(part for step in steps for part in own(step))
    samples = parallel_map(lambda position: objective.sample(objective.crop(position)), positions)

    def stacked(count: int) -> Batch:
        kinds = zip(*islice(samples, count), strict=True)
        return [torch.from_numpy(np.stack(arrays)) for arrays in kinds]

    for step in steps:
        yield {part.start: stacked(len(part)) for part in own(step)}


def mixed_precision(device: torch.device, precision: str = "auto") -> torch.autocast:
    """bfloat16, where the hardware computes in it."""
    is_used = precision == "auto" and has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16 if is_used else None, enabled=is_used)


def find_gradient(
    segmenter: Segmenter, objective: Objective, share: Share, team: Team
) -> tuple[float, float] | None:
    """Leaves the whole batch's clipped gradient in the network, and returns the loss and the norm.

    None if the batch has nothing to learn from.
    """
    recipe, device = objective.recipe, segmenter.device
    parts = [[tensor.to(device) for tensor in part] for part in share.values()]
    objective.preview(parts, team)
    segmenter.zero_grad()
    objective.zero_grad()
    sums = torch.zeros(2, device=device)
    for position, part in zip(share, parts, strict=True):
        # So dropout is the same wherever the part runs, and a resumed run needs no random state.
        torch.manual_seed(int(np.random.SeedSequence([recipe.seed, position]).generate_state(1)[0]))
        try:
            with mixed_precision(device, recipe.precision):
                loss = objective.loss(segmenter, part)
            loss.total.backward()
        except torch.OutOfMemoryError:
            raise SegfuseError(
                f"{len(part[0])} crops of {objective.crops.size} do not fit in the GPU's memory. "
                "Raise `accumulate:`, or lower `crop:`."
            ) from None
        sums += torch.stack(loss).detach()
    gradients, objectives_own = (
        [each.grad for each in module.parameters() if each.grad is not None]
        for module in (segmenter, objective)
    )
    team.add_up([sums, *gradients, *objectives_own])
    total, weight = sums.tolist()
    if not weight:
        return None
    norm, other_norm = _clip(gradients, weight), _clip(objectives_own, weight)
    return total / weight, norm if isfinite(other_norm) else other_norm


def _clip(gradients: list[torch.Tensor], weight: float) -> float:
    norm: float = torch.nn.utils.get_total_norm(gradients).item() / weight
    if gradients and isfinite(norm):
        torch._foreach_mul_(gradients, MAX_GRADIENT_NORM / max(norm, MAX_GRADIENT_NORM) / weight)
    return norm
