"""From the `policy` setting to a teacher for each class."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError
from segfuse.needs import Need
from segfuse.policies import merits
from segfuse.policies.auto import Candidate, rank_candidates
from segfuse.policies.evidence import Evidence, Merits, Policy

type PolicySetting = str | Policy
"""A named policy, a teacher, or a policy in full."""


class Choice(NamedTuple):
    policy: Policy
    candidates: Sequence[Candidate] = ()
    merits: Merits | None = None
    """What it was chosen by, in percent."""


class NamedPolicy(NamedTuple):
    choose: Callable[[Evidence], Choice]
    needs: Need
    explanation: str
    """Of the merits, for the report."""


def _auto(evidence: Evidence) -> Choice:
    candidates = rank_candidates(evidence)
    alone = {each.name: each.iou for each in candidates}
    return Choice(candidates[0].policy, candidates, _of_own_classes(alone, evidence))


def _by(merit: Callable[[Evidence], Merits], percent: float = 100) -> Callable[[Evidence], Choice]:
    def choose(evidence: Evidence) -> Choice:
        found = merit(evidence)
        shown = _of_own_classes({name: percent * found[name] for name in found}, evidence)
        return Choice(merits.best_by(found, evidence), merits=shown)

    return choose


def _of_own_classes(found: Merits, evidence: Evidence) -> Merits:
    teachers = evidence.teachers
    return {name: np.where(teachers[name].has_class, found[name], np.nan) for name in teachers}


POLICIES = {
    "auto": NamedPolicy(
        _auto,
        Need.VERDICT | Need.CERTAINTY,
        "Each teacher's IoU, as the judge estimates it from the images. `auto` looks for the best "
        "labels overall, so a class may go to a runner-up whose claims clash less with the others.",
    ),
    "certainty": NamedPolicy(
        _by(merits.certainty),
        Need.CERTAINTY,
        "How sure a probe is of each class, having learnt from one teacher alone (Algorithm S1).",
    ),
    "agreement": NamedPolicy(
        _by(merits.agreement), Need.VERDICT, "Each teacher's IoU against the judged consensus."
    ),
    "oracle": NamedPolicy(
        _by(merits.oracle, percent=1),
        Need.TRUTH,
        "Each teacher's true IoU. The ground truth chose, so the labels' scores are not held out.",
    ),
    "random": NamedPolicy(
        lambda evidence: Choice(merits.best_by(merits.random(evidence), evidence)), Need.NOTHING, ""
    ),
}


def named_policy(setting: PolicySetting, teachers: int) -> NamedPolicy | None:
    """The policy that has to be worked out, unless there is nothing to choose."""
    return POLICIES.get(setting) if isinstance(setting, str) and teachers > 1 else None


def choose_policy(setting: PolicySetting, evidence: Evidence) -> Choice:
    teachers = evidence.teachers
    if not isinstance(setting, str):
        return Choice(setting)
    if named := named_policy(setting, len(teachers)):
        return named.choose(evidence)
    return Choice(merits.alone(setting if setting in teachers else next(iter(teachers)), evidence))


def refuse_lacking(
    setting: PolicySetting, classes: Classes, has_class: Mapping[str, tuple[bool, ...]]
) -> None:
    for name, teacher in setting.items() if isinstance(setting, dict) else ():
        if teacher is not None and not has_class[teacher][classes.index(name)]:
            raise SegfuseError(
                f"the policy gives the class '{name}' to '{teacher}', which lacks it. "
                "Give it to another teacher, or to null."
            )
