"""Policies that give each teacher a merit per class, where the highest merit wins."""

import numpy as np

from segfuse.judging import trust
from segfuse.policies.evidence import Evidence, Merits, Policy
from segfuse.scoring.iou import class_mean, score
from segfuse.teachers.teacher import fingerprint


def certainty(evidence: Evidence) -> Merits:
    """Algorithm S1: how sure a student is of each class, having learnt from one teacher alone."""
    if evidence.probes:
        return evidence.probes
    verdict = evidence.verdict
    if verdict is None or verdict.findings.certainty is None:
        return {}
    return dict(zip(verdict.teachers, verdict.findings.certainty.astype(float), strict=True))


def agreement(evidence: Evidence) -> Merits:
    """The IoU against the judged consensus."""
    verdict = evidence.verdict
    assert verdict
    consensus = verdict.findings.belief.argmax(axis=0).astype(np.uint8)
    table = trust.agreement(verdict.labels, consensus, len(evidence.classes))
    return dict(zip(verdict.teachers, table.astype(float), strict=True))


def oracle(evidence: Evidence) -> Merits:
    """Proposition 2: the true IoU."""
    assert evidence.truth
    return {
        name: score(teacher, evidence.truth, evidence.frames)
        for name, teacher in evidence.teachers.items()
    }


def random(evidence: Evidence) -> Merits:
    seeds = {
        name: [evidence.seed, int(fingerprint(teacher, evidence.frames), 16)]
        for name, teacher in evidence.teachers.items()
    }
    return {
        name: np.random.default_rng(seeds[name]).random(len(evidence.classes)) for name in seeds
    }


def best_by(merits: Merits, evidence: Evidence) -> Policy:
    teachers = evidence.teachers
    known = {teacher: np.nan_to_num(merits[teacher], nan=-1) for teacher in teachers}
    # Of equals, `max` takes the first: the better teacher overall, and then by content.
    ranking = sorted(
        teachers, key=lambda t: (-class_mean(known[t]), fingerprint(teachers[t], evidence.frames))
    )
    return {
        name: max(
            (teacher for teacher in ranking if teachers[teacher].has_class[label]),
            key=lambda teacher: known[teacher][label],
            default=None,
        )
        for label, name in enumerate(evidence.classes)
    }


def alone(teacher: str, evidence: Evidence) -> Policy:
    has_class = evidence.teachers[teacher].has_class
    return {
        name: teacher if has else None
        for name, has in zip(evidence.classes, has_class, strict=True)
    }
