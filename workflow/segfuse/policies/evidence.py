"""What a policy may look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import MaskFolder
from segfuse.judging.verdict import Verdict
from segfuse.scoring.iou import PerClass
from segfuse.teachers.teacher import StoredPredictions

type Policy = dict[str, str | None]
"""The teacher for each class, in the order of the classes. With `None`, nobody claims it."""

type Merits = Mapping[str, PerClass]
"""By teacher."""


def owner_indices(policy: Policy, teachers: Sequence[str]) -> list[int | None]:
    """The policy as the kernels take it."""
    return [teachers.index(name) if name else None for name in policy.values()]


@dataclass(frozen=True)
class Evidence:
    """The optional parts are there if the policy needs them."""

    classes: Classes
    teachers: Mapping[str, StoredPredictions]
    frames: Sequence[Frame]
    seed: int
    verdict: Verdict | None = None
    probes: Merits | None = None
    """The certainties of full students, which replace those of the verdict's linear probes."""
    truth: MaskFolder | None = None
