"""What looks wrong in a run, in plain words."""

from collections.abc import Iterator
from statistics import fmean, median

import numpy as np

from segfuse.data.classes import Classes
from segfuse.errors import listed
from segfuse.policies.evidence import Policy
from segfuse.report.diagnostics import Diagnosis, likeness

# In percent. A teacher is far from the rest if it passes both of the first two.
FAR, TIMES_THE_USUAL, FAR_FOR_TWO = 30, 2.5, 50
SAME_THING = 50  # the IoU above which two classes of different names cover the same thing
MANY_UNCLAIMED = 15
CAUSES = "Check `mean`, `std` and `channels`, and the order of `classes`."


def alerts(diagnosis: Diagnosis, classes: Classes, policy: Policy) -> Iterator[str]:
    yield from _missing_classes(diagnosis, classes, policy)
    yield from outliers(diagnosis, classes)
    if diagnosis.truth and (mix_ups := _mix_ups(diagnosis.truth, classes, "the teachers see")):
        yield f"The ground truth has {mix_ups}. Are the classes of both in order?"
    if (
        policy
        and (unclaimed := fmean(row.unclaimed for row in diagnosis.by_image)) > MANY_UNCLAIMED
    ):
        yield (
            f"No class claims {unclaimed:.0f}% of the pixels, so they stay unlabelled. "
            "`fill: true` or `method: weighted` would label them."
        )


def _missing_classes(diagnosis: Diagnosis, classes: Classes, policy: Policy) -> Iterator[str]:
    seen = {
        teacher: {classes[label] for label in np.flatnonzero(diagnosis.shares(teacher))}
        for teacher in diagnosis.pairs
    }
    by_anyone = set().union(*seen.values())
    if unseen := [name for name in classes if name not in by_anyone]:
        yield (
            f"No teacher predicts {_quoted(unseen)} in any image, so the student cannot learn "
            "that. If your images do show it, check the teachers' `classes` and `class_map`."
        )
    lost = [name for name, owner in policy.items() if owner and name not in seen[owner]]
    if lost := [name for name in lost if name in by_anyone]:
        yield (
            f"The policy gives {_quoted(lost)} to a teacher that never predicts it, though "
            "another one does. If your images show it, give it to that one."
        )


def outliers(diagnosis: Diagnosis, classes: Classes) -> Iterator[str]:
    if silent := [teacher for teacher in diagnosis.pairs if not diagnosis.shares(teacher).any()]:
        yield f"There is not one labelled pixel from {_quoted(silent)}. Check `class_map`."
    dissent = {it: diagnosis.dissent(it) for it in diagnosis.pairs if it not in silent}
    is_pair = len(diagnosis.pairs) == 2 == len(dissent)
    for teacher in list(dissent)[: 1 if is_pair else None]:
        own, others = dissent[teacher], [name for name in dissent if name != teacher]
        if is_pair and own > FAR_FOR_TWO:
            yield (
                f"The teachers '{teacher}' and '{others[0]}' differ on {own:.0f}% of the pixels, "
                f"so one of them is probably set up wrongly. {CAUSES}"
            )
        elif others[1:] and own > max(FAR, TIMES_THE_USUAL * median(dissent[t] for t in others)):
            yield (
                f"The teacher '{teacher}' is far from the rest: it differs from the majority on "
                f"{own:.0f}% of the pixels. {CAUSES}"
            )
        rest = f"'{others[0]}' sees" if is_pair else "the others see"
        if mix_ups := _mix_ups(diagnosis.pairs[teacher], classes, rest):
            yield f"The teacher '{teacher}' sees {mix_ups}. Are the classes in order?"


def _mix_ups(pairs: list[list[float]], classes: Classes, they_see: str) -> str:
    """A weak teacher mistakes one class for another. In a wrong order, both are out of place."""
    moves = [(a, b) for a, b in np.argwhere(likeness(pairs) > SAME_THING) if a != b]
    sightings = [f"'{classes[own]}' where {they_see} '{classes[theirs]}'" for theirs, own in moves]
    return listed(sightings, 3) if moves[1:] else ""


def _quoted(names: list[str]) -> str:
    return listed((f"'{name}'" for name in names), 10)
