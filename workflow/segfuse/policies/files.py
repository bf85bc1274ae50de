"""Policies as users give them, and as segfuse writes them down."""

from collections.abc import Collection, Mapping
from pathlib import Path

import yaml

from segfuse.data.classes import MEAN, Classes
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.names import advice, find_name, match_keys, match_name
from segfuse.policies.choice import POLICIES, Choice, PolicySetting
from segfuse.policies.evidence import Policy
from segfuse.settings import locate
from segfuse.storage.csv_files import encode_csv
from segfuse.storage.outputs import Outputs
from segfuse.storage.yaml_files import read_mapping

FILE_NAME, CANDIDATES = "policy.yaml", "candidates.csv"
HEADER = (
    "# segfuse policy, format 1: the teacher that each class comes from.\n"
    "# To change it, edit a copy and give that as the policy.\n"
)


def parse_policy(given: object, classes: Classes, teachers: Collection[str]) -> PolicySetting:
    """From the name of a policy or teacher, a mapping, or the path of a file with a mapping."""
    if isinstance(given, dict):
        return _complete(given, classes, teachers)
    known = [*POLICIES, *teachers]
    if not isinstance(given, str):
        return match_name(given, known, "policy or teacher")
    if name := find_name(given, known):
        return name
    if not (path := locate(given)).is_file():
        raise SegfuseError(
            f"'{given}' is no policy or teacher, and {path} is no file. {advice(given, known)}"
        )
    return read_policy(path, classes, teachers)


def read_policy(path: Path, classes: Classes, teachers: Collection[str]) -> Policy:
    given = read_mapping(path)
    with blamed_on(path):
        return _complete(given, classes, teachers)


def refuse_edited_policy(
    outputs: Outputs, setting: PolicySetting, classes: Classes, teachers: Collection[str]
) -> None:
    """An edited policy.yaml may stay where it is if it is the policy that the run uses."""
    path = outputs.root / FILE_NAME
    if outputs.is_edited(FILE_NAME) and not (
        isinstance(setting, dict) and setting == read_policy(path, classes, teachers)
    ):
        raise SegfuseError(
            f"{path} has been edited or is not from segfuse, and this run would replace it. "
            "Give it as the policy to use it, or else move it away."
        )


def write_choice(outputs: Outputs, choice: Choice) -> None:
    policy, candidates, _ = choice
    if outputs.is_edited(FILE_NAME):
        refuse_edited_policy(outputs, policy, tuple(policy), {t for t in policy.values() if t})
    else:
        text = HEADER + yaml.safe_dump(policy, sort_keys=False, allow_unicode=True)
        outputs.write(FILE_NAME, text.encode())
    rows = [
        (each.name, name, each.policy.get(name), value)
        for each in candidates
        for name, value in zip([*policy, MEAN], [*each.iou, each.miou], strict=True)
    ]
    if rows:
        header = ["candidate", "class", "teacher", "estimated_iou"]
        outputs.write(CANDIDATES, encode_csv(header, rows))
    else:
        outputs.withdraw(CANDIDATES)


def withdraw_choice(outputs: Outputs) -> None:
    outputs.withdraw(FILE_NAME)
    outputs.withdraw(CANDIDATES)


def _complete(given: Mapping[str, object], classes: Classes, teachers: Collection[str]) -> Policy:
    owners = match_keys(given, classes, "class")
    if missing := [name for name in classes if name not in owners]:
        raise SegfuseError(
            f"no teacher is given for {listed(missing, 20)}. Give each class a teacher, "
            "or null to leave it unlabelled."
        )
    return {
        name: None if owners[name] is None else match_name(owners[name], teachers, "teacher")
        for name in classes
    }
