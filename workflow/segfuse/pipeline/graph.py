"""The jobs of a run, and what each depends on.

A job's id ends in the hash of its settings, of the content of the user's files that it reads, and
of the ids of the jobs before it. A change thus gives new ids to exactly the jobs that depend on
it. Timestamps play no part.
"""

import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from segfuse.cache.claims import run_name
from segfuse.config.fusion import FusionSettings
from segfuse.config.schema import LABELS, STUDENT
from segfuse.config.sections import TrainedSettings
from segfuse.data import scenes
from segfuse.errors import blamed_on
from segfuse.needs import Need
from segfuse.pipeline.run import Run
from segfuse.storage.hashing import digest, file_digest
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.formats import transformers_folder
from segfuse.teachers.kinds.common import GivenNetwork
from segfuse.teachers.network import network_key
from segfuse.teachers.stand_ins import stand_in_frames
from segfuse.teachers.teacher import fingerprint
from segfuse.training.recipe import Recipe


class Job(NamedTuple):
    rule: str
    subject: str
    """The teacher, split or repository, for the rules that have several jobs."""
    needs: list[str]


class Graph:
    """Each method returns a hash: the id of a job, or a key of the user's files."""

    def __init__(self, run: Run):
        self.run, self.config = run, run.config
        self.jobs: dict[str, Job] = {}
        self._version = version("segfuse")
        self._images = {split: self.images(split) for split in self.config.splits}
        self._truth = {
            s: self.truth(s) for s, split in self.config.splits.items() if split.has_labels
        }
        self._calibration = [
            keys["calibration"] for keys in (self._images, self._truth) if self.config.calibration
        ]
        self._teachers = {name: self.predictions(name) for name in self.config.teachers}
        self.targets = self._targets()

    def _targets(self) -> dict[str, list[str]]:
        run, config, fusion = self.run, self.config, self.config.fusion
        needs, teachers = config.needs_of(fusion), list(self._teachers.values())
        judged = Need.VERDICT in config.needs
        index = self.add("index_cache", "", teachers, bool(config.student), judged)
        policy, verdict = [], []
        if Need.POLICY in needs:
            policy = [
                self.add("choose_policy", "", self.evidence(fusion), fusion.policy, fusion.seed)
            ]
        elif Need.VERDICT in needs:
            verdict = [self.verdict()]
        options = fusion.model_dump(exclude={"policy", "seed"})
        made = self._teachers | {LABELS: self.add("fuse", "", teachers + policy + verdict, options)}

        labels = students = [index, made[LABELS]]
        if config.student:
            student = self.training("train_student", "", config.student, [made[LABELS]])
            students = [*labels, student]
            if splits := run.scored_splits(STUDENT):
                made[STUDENT] = self.cached("run_network", STUDENT, splits, [student])

        scores = [self.score(name, made) for name in run.scored_names()]
        table = self.add("write_scores", "", [made[LABELS], *scores])
        truth = self.yardstick(run.scored_splits(LABELS))
        diagnosis = self.add("diagnose", "", teachers + policy + truth, fusion.kernel)
        return {"labels": labels, "student": students, "report": [*students, table, diagnosis]}

    def add(self, rule: str, subject: str, inputs: Iterable[str], *settings: object) -> str:
        hashes = list(inputs)
        key = digest(self._version, self.run.classes, rule, subject, hashes, settings)
        job_id = f"{quote(subject, safe='')[:60] or rule}.{key[:16]}"
        self.jobs[job_id] = Job(rule, subject, [each for each in hashes if each in self.jobs])
        return job_id

    def images(self, split: str) -> str:
        if count := self.config.splits[split].scenes:
            return self.add("draw_scenes", split, [], count, scenes.VERSION)
        return digest([(frame.name, frame.digest) for frame in self.run.frames(split)])

    def truth(self, split: str) -> str:
        if self.config.splits[split].scenes:
            return self._images[split]
        masks = self.run.truth(split)
        return digest([masks.key(frame) for frame in self.run.frames(split)])

    def training(self, rule: str, subject: str, recipe: Recipe, data: list[str]) -> str:
        if recipe.repository:
            weights = [self.add("download_weights", recipe.repository, [])]
        else:
            weights = [file_digest(recipe.weights)] if isinstance(recipe.weights, Path) else []
        return self.add(rule, subject, data + weights, recipe.model_dump(exclude={"weights"}))

    def predictions(self, name: str) -> str:
        splits = self.run.splits_of(name)
        match self.config.teachers[name]:
            case GivenNetwork() as given:
                class_map = self.run.class_map(name)
                with blamed_on(f"teachers.{name}"):
                    network = network_key(given, class_map)
            case TrainedSettings() as recipe:
                source = [self._images["source"], self._truth["source"]]
                network = self.training("train_teacher", name, recipe, source)
            case _:
                folders = [self.folder(name, split) for split in splits]
                return self.cached("import_predictions", name, splits, folders)
        return self.cached("run_network", name, splits, [network])

    def folder(self, name: str, split: str) -> str:
        if self.config.splits[split].scenes:  # which may not have been drawn yet
            teacher = self.run.teacher(name, split)
            assert isinstance(teacher, FolderTeacher)
            return fingerprint(teacher, stand_in_frames([teacher]))
        predictions = self.run.predictions(name, split)
        return digest([predictions.key(frame) for frame in self.run.frames(split)])

    def cached(self, rule: str, name: str, splits: list[str], origin: list[str]) -> str:
        images = [self._images[split] for split in splits]
        return self.add(rule, name, origin + images, self._place(), self.run.softmax_scale(name))

    def verdict(self) -> str:
        config, judge = self.config, self.config.judge
        if isinstance(judge.backbone, Path):
            backbone = digest([file_digest(f) for f in transformers_folder.files(judge.backbone)])
        else:
            backbone = self.add("download_weights", judge.backbone, [])
        inputs = [backbone, self._images["target"], *self._calibration]
        settings = judge.patches, judge.images, config.fusion.seed, Need.FEATURES in config.needs
        features = self.add("describe_images", "", inputs, self._place(), settings)
        return self.add("fit_judge", "", [features, *self._teachers.values()])

    def evidence(self, fusion: FusionSettings) -> list[str]:
        needs, evidence = self.config.needs_of(fusion), list(self._teachers.values())
        if Need.VERDICT in needs:
            evidence.append(self.verdict())
        if Need.CERTAINTY in needs and (probe := self.config.probe):
            evidence += [
                self.training("probe", name, probe, [job]) for name, job in self._teachers.items()
            ]
        if Need.TRUTH in needs:
            evidence.append(self._truth["target"])
        return evidence

    def score(self, name: str, made: dict[str, str]) -> str:
        truth = self.yardstick(self.run.scored_splits(name))
        if variant := self.config.compare.get(name):
            return self.add("score", name, self.evidence(variant) + truth, variant.model_dump())
        return self.add("score", name, [made[name], *truth])

    def yardstick(self, splits: list[str]) -> list[str]:
        """The truth of these splits, and the calibration images, which scores leave out."""
        truth = [self._truth[split] for split in splits]
        return truth + self._calibration if splits else []

    def _place(self) -> tuple[str, str]:
        cache, output = self.run.cache, self.run.output
        return os.path.relpath(cache, output), run_name(cache, output)
