"""The policy `auto`: of several candidates, the one with the best estimated mIoU."""

from typing import NamedTuple

import numpy as np

from segfuse.parallel import parallel_map
from segfuse.policies import merits
from segfuse.policies.estimate import Estimator, Owners
from segfuse.policies.evidence import Evidence, Policy
from segfuse.scoring.iou import PerClass, class_mean

SEARCHES = 3


class Candidate(NamedTuple):
    name: str
    policy: Policy
    iou: PerClass
    """Estimated."""

    @property
    def miou(self) -> float:
        return class_mean(np.asarray(self.iou))


def rank_candidates(evidence: Evidence) -> list[Candidate]:
    """The best first. Of equals, the simpler one goes first."""
    assert evidence.verdict
    teachers, estimator = evidence.verdict.teachers, Estimator(evidence.verdict)
    has_class = np.array([evidence.teachers[name].has_class for name in teachers])

    def owners(policy: Policy) -> Owners:
        return np.array([teachers.index(name) if name else -1 for name in policy.values()])

    def candidate(name: str, rows: Owners) -> Candidate:
        names = [teachers[row] if row >= 0 else None for row in rows]
        return Candidate(name, dict(zip(evidence.classes, names, strict=True)), estimator.iou(rows))

    agreed = owners(merits.best_by(merits.agreement(evidence), evidence))
    starts = {name: np.where(has_class[row], row, agreed) for row, name in enumerate(teachers)}
    starts["agreement"] = agreed
    if certainties := merits.certainty(evidence):
        starts["certainty"] = owners(merits.best_by(certainties, evidence))

    def search(start: Candidate) -> Candidate:
        found = estimator.improve(starts[start.name], has_class)
        return candidate(f"search from {start.name}", found)

    plain = sorted((candidate(*start) for start in starts.items()), key=lambda each: -each.miou)
    return sorted([*plain, *parallel_map(search, plain[:SEARCHES])], key=lambda each: -each.miou)
