"""Why each teacher got the say that it has."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import NamedTuple

from segfuse.data.classes import Classes
from segfuse.judging.verdict import Verdict
from segfuse.policies.auto import Candidate
from segfuse.policies.choice import POLICIES, PolicySetting
from segfuse.policies.evidence import Policy
from segfuse.report.diagnostics import Diagnosis, likeness
from segfuse.report.tables import Table, by_class


class Grounds(NamedTuple):
    table: Table
    explanation: str
    is_estimate: bool


def of_choice(
    classes: Classes,
    setting: PolicySetting,
    merits: Mapping[str, Sequence[float]],
    verdict: Verdict | None,
    diagnosis: Diagnosis,
) -> Grounds:
    """By the policy's merits, or the weights of `weighted`, or else by agreement."""
    if merits:
        table, policy = by_class("%", classes, merits), POLICIES[str(setting)]
        return Grounds(table, policy.explanation, is_estimate=setting != "oracle")
    if verdict:
        weights = dict(zip(verdict.teachers, (100 * verdict.findings.trust).tolist(), strict=True))
        table = by_class("%", classes, {name: weights[name] for name in diagnosis.pairs})
        text = "Each teacher's share of the vote on a class, by how well it agrees with the judge."
        return Grounds(table, text, is_estimate=True)
    if len(diagnosis.pairs) == 1:
        table = by_class("%", classes, {name: [nan] * len(classes) for name in diagnosis.pairs})
        return Grounds(table, "With one teacher, there is nothing to compare.", is_estimate=False)
    columns = {name: likeness(it).diagonal().tolist() for name, it in diagnosis.pairs.items()}
    others = "the other" if len(columns) == 2 else "a majority vote of all"
    text = f"Each teacher's IoU against {others}. It played no part in this run's labels."
    return Grounds(by_class("%", classes, columns), text, is_estimate=True)


def candidates_table(candidates: Sequence[Candidate]) -> Table:
    def differences(policy: Policy) -> int:
        return sum(teacher != candidates[0].policy[name] for name, teacher in policy.items())

    rows = [(each.name, each.miou, differences(each.policy)) for each in candidates]
    return Table(["Candidate", "Estimated mIoU", "Classes with another teacher"], rows)


def overlap_table(diagnosis: Diagnosis, policy: Policy) -> Table:
    columns = {name.title(): diagnosis.by_class[name] for name in ("overlap", "unclaimed")}
    return by_class("%", tuple(policy), {"Teacher": list(policy.values()), **columns})
