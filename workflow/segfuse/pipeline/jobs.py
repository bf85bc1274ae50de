"""What each rule does. A job skips what is already done, and returns the files that it stands for.

torch is imported only once there is something to train.
"""

import json
import logging
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np

from segfuse.cache.claims import withdraw_claims, write_claim
from segfuse.cache.store import softmax_group
from segfuse.config.schema import LABELS, STUDENT
from segfuse.config.sections import TrainedSettings
from segfuse.data import scenes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource, encode_mask
from segfuse.labelling.methods import METHODS
from segfuse.labelling.writing import label_name, write_labels
from segfuse.networks import hub
from segfuse.pipeline.run import CACHE_INDEX, SCENES, STUDENT_FILE, Run
from segfuse.policies import choice
from segfuse.policies import files as policy_files
from segfuse.policies.evidence import Evidence
from segfuse.report import scores
from segfuse.scoring import iou
from segfuse.storage.atomic import write_atomically
from segfuse.training.recipe import Recipe

log = logging.getLogger(__name__)


def draw_scenes(run: Run, split: str) -> list[Path]:
    look = scenes.NOON if split == "source" else scenes.DUSK
    folder, names = f"{SCENES}/{split}", []
    for index in range(run.config.splits[split].scenes or 0):
        image, labels = scenes.draw_scene([*split.encode(), index], look)
        image.save(png := BytesIO(), "PNG")
        for kind, content in (
            ("images", png.getvalue()),
            ("labels", encode_mask(labels, run.classes)),
        ):
            names.append(f"{folder}/{kind}/{index:05}.png")
            run.outputs.write(names[-1], content)
    run.outputs.withdraw_others(folder, names)
    return [run.output / name for name in names]


def download_weights(run: Run, repository: str) -> list[Path]:
    # A copy, because compute nodes may see neither the hub nor its cache.
    copy = run.downloaded(repository)
    if not copy.exists():
        write_atomically(copy, hub.download_weights(repository).read_bytes())
    return [copy]


def train_teacher(run: Run, name: str) -> list[Path]:
    recipe = run.config.teachers[name]
    assert isinstance(recipe, TrainedSettings)
    checkpoint = run.trained_teacher(recipe)
    if not checkpoint.exists():
        write_atomically(checkpoint, _train(run, recipe, run.frames("source"), run.truth("source")))
    return [checkpoint]


def predict(run: Run, name: str) -> list[Path]:
    splits = run.scored_splits(name) if name == STUDENT else run.splits_of(name)
    work = [(run.predictions(name, split), run.frames(split)) for split in splits]
    arrays = [array for cached, frames in work for f in frames for array in cached.arrays(f)]
    # The claim goes first, so that nothing is pruned while this job runs.
    claim = write_claim(run.cache, run.output, name, (array.folder for array in arrays))
    for cached, frames in work:
        cached.fill(frames)
    return [claim, *(file for array in arrays for file in (array.metadata, array.chunk))]


def index_cache(run: Run, _: str) -> list[Path]:
    def keys(name: str, split: str) -> dict[str, str]:
        teacher = run.teacher(name, split)
        return {frame.name: teacher.key(frame) for frame in run.frames(split)}

    teachers = {
        name: {s: keys(name, s) for s in run.splits_of(name)} for name in run.config.teachers
    }
    softmax = softmax_group(scale) if (scale := run.config.softmax_scale) else None
    index = {"format": 1, "classes": run.classes, "softmax": softmax, "teachers": teachers}
    withdraw_claims(run.cache, run.output, but=[*teachers, *run.scored_names()])
    run.outputs.write(CACHE_INDEX, json.dumps(index, indent=1).encode())
    return [run.output / CACHE_INDEX]


def probe(run: Run, name: str) -> list[Path]:
    result, recipe = run.probe_result(name), run.config.probe
    if not result.exists():
        from segfuse.training.probe import probe

        teacher = run.predictions(name, "target")
        certainty = probe(teacher, run.frames("target"), run.classes, recipe, run.weights(recipe))
        write_atomically(result, json.dumps(certainty.tolist()).encode())
    return [result]


def choose_policy(run: Run, _: str) -> list[Path]:
    evidence = Evidence(
        classes=run.classes,
        teachers=run.ensemble(),
        frames=run.frames("target"),
        seed=run.config.fusion.seed,
        certainty=lambda name: np.array(json.loads(run.probe_result(name).read_bytes())),
        truth=lambda: run.truth("target"),
    )
    policy_files.write_policy(run.outputs, choice.choose_policy(run.config.fusion.policy, evidence))
    return [run.output / policy_files.FILE_NAME]


def fuse(run: Run, _: str) -> list[Path]:
    config, frames = run.config, run.frames("target")
    if config.needs_policy:
        path = run.output / policy_files.FILE_NAME
        policy = policy_files.read_policy(path, run.classes, config.teachers)
    else:
        policy = {}
        run.outputs.withdraw(policy_files.FILE_NAME)
    fusion = METHODS[config.fusion.method](run.ensemble(), policy, config.fusion.kernel)
    write_labels(fusion, frames, run.classes, run.outputs, LABELS)
    names = [label_name(frame, LABELS) for frame in frames]
    run.outputs.withdraw_others(LABELS, names)
    return [run.output / name for name in names]


def train_student(run: Run, _: str) -> list[Path]:
    recipe, frames, labels = run.config.student, run.frames("target"), run.fused_labels()
    assert recipe is not None
    key = run.training_key(recipe, frames, labels)
    if run.outputs.is_current(STUDENT_FILE, key):
        log.info("The student is up to date")
    else:
        run.outputs.write(STUDENT_FILE, _train(run, recipe, frames, labels), key)
    return [run.output / STUDENT_FILE]


def score(run: Run, name: str) -> list[Path]:
    results = []
    for split in run.scored_splits(name):
        source = run.fused_labels() if name == LABELS else run.predictions(name, split)
        values = iou.score(source, run.truth(split), run.frames(split))
        results.append(scores.Score(name, split, values.tolist()))
    write_atomically(run.score_result(name), json.dumps(results).encode())
    return [run.score_result(name)]


def write_scores(run: Run, _: str) -> list[Path]:
    if results := run.scores():
        run.outputs.write(scores.FILE_NAME, scores.scores_csv(results, run.classes))
        return [run.output / scores.FILE_NAME]
    run.outputs.withdraw(scores.FILE_NAME)
    return []


def _train(run: Run, recipe: Recipe, frames: Sequence[Frame], labels: LabelSource) -> bytes:
    from segfuse.training.supervised import learn_labels

    return learn_labels(frames, labels, run.classes, recipe, run.weights(recipe)).checkpoint()


JOBS: dict[str, Callable[[Run, str], list[Path]]] = {
    "draw_scenes": draw_scenes,
    "download_weights": download_weights,
    "train_teacher": train_teacher,
    "import_predictions": predict,
    "run_network": predict,
    "index_cache": index_cache,
    "probe": probe,
    "choose_policy": choose_policy,
    "fuse": fuse,
    "train_student": train_student,
    "score": score,
    "write_scores": write_scores,
}
