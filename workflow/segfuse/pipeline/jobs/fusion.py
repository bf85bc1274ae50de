"""Choosing the policy, and fusing."""

import json
from pathlib import Path

import numpy as np

from segfuse.config.fusion import FusionSettings
from segfuse.config.schema import LABELS
from segfuse.labelling.methods import METHODS, Fusion
from segfuse.labelling.writing import label_name, write_labels
from segfuse.needs import Need
from segfuse.pipeline.jobs.judging import stored_verdict
from segfuse.pipeline.run import Run
from segfuse.policies import choice
from segfuse.policies import files as policy_files
from segfuse.policies.evidence import Evidence, Policy


def choose_policy(run: Run, _: str) -> list[Path]:
    policy_files.write_choice(run.outputs, make_choice(run, run.config.fusion))
    return [run.output / policy_files.FILE_NAME, run.output / policy_files.CANDIDATES]


def fuse(run: Run, _: str) -> list[Path]:
    frames, policy = run.frames("target"), stored_policy(run)
    if not policy:
        policy_files.withdraw_choice(run.outputs)
    fusion = make_fusion(run, run.config.fusion, policy)
    write_labels(fusion, frames, run.classes, run.outputs, LABELS)
    names = [label_name(frame, LABELS) for frame in frames]
    run.outputs.withdraw_others(LABELS, names)
    return [run.output / name for name in names]


def make_choice(run: Run, settings: FusionSettings) -> choice.Choice:
    needs, teachers = run.config.needs_of(settings), run.ensemble()
    if Need.POLICY not in needs:
        return choice.Choice({})
    probed = teachers if Need.CERTAINTY in needs else []
    evidence = Evidence(
        classes=run.classes,
        teachers=teachers,
        frames=run.frames("target"),
        seed=settings.seed,
        verdict=stored_verdict(run) if Need.VERDICT in needs else None,
        probes={name: np.array(json.loads(run.probe_result(name).read_bytes())) for name in probed},
        truth=run.truth("target") if Need.TRUTH in needs else None,
    )
    return choice.choose_policy(settings.policy, evidence)


def make_fusion(run: Run, settings: FusionSettings, policy: Policy) -> Fusion:
    method = METHODS[settings.method]
    if Need.VERDICT in method.needs(settings):
        return method(run.ensemble(), settings, policy, stored_verdict(run), run.features())
    return method(run.ensemble(), settings, policy)


def stored_policy(run: Run) -> Policy:
    config = run.config
    if Need.POLICY not in config.needs_of(config.fusion):
        return {}
    return policy_files.read_policy(
        run.output / policy_files.FILE_NAME, run.classes, config.teachers
    )
