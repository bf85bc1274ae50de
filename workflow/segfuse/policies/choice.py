"""From the `policy` setting to a teacher for each class."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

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


class NamedPolicy(NamedTuple):
    choose: Callable[[Evidence], Choice]
    needs: Need = Need.NOTHING


def _auto(evidence: Evidence) -> Choice:
    candidates = rank_candidates(evidence)
    return Choice(candidates[0].policy, candidates)


def _by(merit: Callable[[Evidence], Merits]) -> Callable[[Evidence], Choice]:
    return lambda evidence: Choice(merits.best_by(merit(evidence), evidence))


POLICIES = {
    "auto": NamedPolicy(_auto, Need.VERDICT | Need.CERTAINTY),
    "certainty": NamedPolicy(_by(merits.certainty), Need.CERTAINTY),
    "agreement": NamedPolicy(_by(merits.agreement), Need.VERDICT),
    "oracle": NamedPolicy(_by(merits.oracle), Need.TRUTH),
    "random": NamedPolicy(_by(merits.random)),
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
