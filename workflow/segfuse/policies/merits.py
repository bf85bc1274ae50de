"""The named policies. Each gives a teacher a merit per class, and the highest merit wins."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segfuse.policies.evidence import Evidence
from segfuse.scoring.iou import PerClass, score
from segfuse.teachers.teacher import fingerprint


def certainty(evidence: Evidence, teacher: str) -> PerClass:
    """Algorithm S1: how sure a student is of each class, having learnt from this teacher alone."""
    return evidence.certainty(teacher)


def oracle(evidence: Evidence, teacher: str) -> PerClass:
    """Proposition 2: the teacher's true IoU."""
    return score(evidence.teachers[teacher], evidence.truth(), evidence.frames)


def random(evidence: Evidence, teacher: str) -> PerClass:
    content = int(fingerprint(evidence.teachers[teacher], evidence.frames), 16)
    return np.random.default_rng([evidence.seed, content]).random(len(evidence.classes))


class NamedPolicy(NamedTuple):
    merit: Callable[[Evidence, str], PerClass]
    needs_probes: bool = False
    needs_truth: bool = False


POLICIES = {
    "auto": NamedPolicy(certainty, needs_probes=True),
    "certainty": NamedPolicy(certainty, needs_probes=True),
    "oracle": NamedPolicy(oracle, needs_truth=True),
    "random": NamedPolicy(random),
}
POLICY_NAMES = (*POLICIES, "agreement")  # the last is kept free, so that no teacher takes it
