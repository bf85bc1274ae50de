"""From the `policy` setting to a teacher for each class."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError
from segfuse.policies.evidence import Evidence
from segfuse.policies.merits import POLICIES, NamedPolicy
from segfuse.scoring.iou import class_mean
from segfuse.teachers.teacher import fingerprint

Policy: TypeAlias = dict[str, str | None]
"""The teacher for each class, in the order of the classes. With `None`, nobody claims it."""

PolicySetting: TypeAlias = str | Policy
"""A named policy, a teacher, or a policy in full."""


def named_policy(setting: PolicySetting, teachers: int) -> NamedPolicy | None:
    """The policy that has to be worked out, unless there is nothing to choose."""
    return POLICIES.get(setting) if isinstance(setting, str) and teachers > 1 else None


def choose_policy(setting: PolicySetting, evidence: Evidence) -> Policy:
    teachers, classes = evidence.teachers, evidence.classes
    if not isinstance(setting, str):
        return setting
    named = named_policy(setting, len(teachers))
    if named is None:
        only = setting if setting in teachers else next(iter(teachers))
        return {
            name: only if has else None
            for name, has in zip(classes, teachers[only].has_class, strict=True)
        }

    merits = {
        teacher: np.nan_to_num(named.merit(evidence, teacher), nan=-1) for teacher in teachers
    }
    # Of equals, `max` takes the first: the better teacher overall, and then by content.
    ranking = sorted(
        teachers, key=lambda t: (-class_mean(merits[t]), fingerprint(teachers[t], evidence.frames))
    )
    return {
        name: max(
            (teacher for teacher in ranking if teachers[teacher].has_class[label]),
            key=lambda teacher: merits[teacher][label],
            default=None,
        )
        for label, name in enumerate(classes)
    }


def refuse_lacking(
    setting: PolicySetting, classes: Classes, has_class: Mapping[str, tuple[bool, ...]]
) -> None:
    for name, teacher in setting.items() if isinstance(setting, dict) else ():
        if teacher is not None and not has_class[teacher][classes.index(name)]:
            raise SegfuseError(
                f"the policy gives the class '{name}' to '{teacher}', which lacks it. "
                "Give it to another teacher, or to null."
            )
