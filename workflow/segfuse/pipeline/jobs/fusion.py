"""Choosing the policy, and fusing."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from segfuse.config.fusion import FusionSettings
from segfuse.config.students import LABELS, labels_name
from segfuse.labelling.methods import METHODS, Fusion
from segfuse.labelling.origin import Origin
from segfuse.labelling.writing import label_name, write_labels
from segfuse.needs import Need
from segfuse.pipeline.courses import probe_course
from segfuse.pipeline.jobs.judging import stored_verdict
from segfuse.pipeline.results import choice_file
from segfuse.pipeline.run import Run
from segfuse.policies import choice
from segfuse.policies import files as policy_files
from segfuse.policies.evidence import Evidence, Policy
from segfuse.storage.atomic import write_atomically


def choose_policy(run: Run, _: str) -> list[Path]:
    policy_files.write_choice(run.outputs, made := make_choice(run, run.config.fusion))
    grounds = json.dumps([made.merits, made.candidates], default=np.ndarray.tolist)
    write_atomically(choice_file(run), grounds.encode())
    published = [policy_files.FILE_NAME, policy_files.CANDIDATES]
    return [choice_file(run), *(run.outputs.root / name for name in published)]


def fuse(run: Run, student: str) -> Iterator[Path]:
    """The run's labels, or those of a student that has a fusion of its own."""
    config, frames = run.config, run.frames("target")
    if student:
        settings, folder = config.own_fusions[student], config.label_folders[labels_name(student)]
        policy = make_choice(run, settings).policy
    else:
        settings, folder, policy = config.fusion, LABELS, stored_policy(run)
        if not policy:
            policy_files.withdraw_choice(run.outputs)
    write_labels(make_fusion(run, settings, policy), frames, run.classes, run.outputs, folder)
    names = [label_name(frame, folder) for frame in frames]
    run.outputs.withdraw_others(folder, names)
    return chain([Origin(run.outputs, folder).file], (run.outputs.root / name for name in names))


def make_choice(run: Run, settings: FusionSettings) -> choice.Choice:
    needs, teachers = run.config.needs_of(settings), run.ensemble()
    if Need.POLICY not in needs:
        return choice.Choice({})
    probes = {name: probe_course(run, name)[1] for name in teachers if Need.CERTAINTY in needs}
    evidence = Evidence(
        classes=run.classes,
        teachers=teachers,
        frames=run.frames("target"),
        seed=settings.seed,
        verdict=stored_verdict(run) if Need.VERDICT in needs else None,
        probes={name: np.array(json.loads(file.read_bytes())) for name, file in probes.items()},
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
        run.outputs.root / policy_files.FILE_NAME, run.classes, config.teachers
    )
