"""What running a network takes, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from segfuse.networks.device import best_device
from segfuse.networks.procedure import Procedure, Size


@dataclass(frozen=True)
class Model:
    forward: Callable[[Tensor, bool], dict[str, Tensor]]
    """From normalised images (N, 3, H, W), and whether to use half precision, to named outputs."""
    procedure: Procedure
    device: torch.device = field(default_factory=best_device)
    fit: Callable[[Size], Size] = Size._make
    """The size that it wants an image in, unless the procedure has one."""
    fixed_batch: int | None = None
    has_half_precision: bool = True
    gives_scores: bool = False
    """Whether its output is proportional to probabilities without adding up to 1."""
