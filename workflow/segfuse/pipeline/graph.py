"""The jobs of a run, and what each depends on.

A job's id ends in the hash of its settings, of the content of the user's files that it reads, and
of the ids of the jobs before it. A change thus gives new ids to exactly the jobs that depend on
it. Timestamps play no part.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from segfuse import __version__
from segfuse.cache.claims import run_name
from segfuse.config.fusion import FusionSettings
from segfuse.config.schema import Config
from segfuse.config.sections import FormerStudent
from segfuse.config.students import LABELS, STUDENT, labels_name, round_name
from segfuse.data import scenes
from segfuse.data.images import frames_key
from segfuse.errors import blamed_on
from segfuse.needs import Need
from segfuse.pipeline.provenance import config_text
from segfuse.pipeline.run import WHOLE, Run, Shard
from segfuse.storage.hashing import digest, file_digest
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.formats import transformers_folder
from segfuse.teachers.kinds.common import GivenNetwork
from segfuse.teachers.network import network_key
from segfuse.teachers.stand_ins import stand_in_frames
from segfuse.teachers.teacher import fingerprint
from segfuse.training.methods.settings import Adapting, TrainedSettings
from segfuse.training.recipe import Recipe

ON_A_GPU = {"run_network", "describe_images", "time_student"}


class Job(NamedTuple):
    rule: str
    subject: str
    """The teacher, split or repository, for the rules that have several jobs."""
    needs: list[str]
    origins: dict[str, str]
    """The hashes that its id is made of, by a name for the user."""
    earlier_round: int = 0
    shard: Shard = WHOLE
    gpus: int = 0

    @property
    def title(self) -> str:
        of_round = f"of round {self.earlier_round}" if self.earlier_round else ""
        return " ".join(filter(None, [self.rule, self.subject, of_round]))


class Graph:
    """Each method returns a hash: the id of a job, or a key of the user's files."""

    def __init__(self, run: Run):
        self.run, self.config = run, run.config
        self.jobs: dict[str, Job] = {}
        self.images_keys: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._common = [self.named("segfuse's version", __version__)]
        self._common += [self.named("the classes", run.classes)]
        self._images = {split: self.images(split) for split in self.config.splits}
        self._truth = {
            s: self.truth(s) for s, split in self.config.splits.items() if split.has_labels
        }
        self._calibration = [
            keys["calibration"] for keys in (self._images, self._truth) if self.config.calibration
        ]
        self._made: dict[str, list[str]] = {}
        """The jobs behind each name that may be scored."""
        for name in self.config.teachers:  # in order, since former students need those before
            self._made[name] = self.predictions(name)
        self.targets = self._targets()

    def _targets(self) -> dict[str, list[str]]:
        run, config, made = self.run, self.config, self._made
        teachers, judged = self.teachers(0), Need.VERDICT in config.needs
        index = self.add("index_cache", "", teachers, list(config.trainees), judged)
        made[LABELS] = [self.labels(0)]
        made |= {labels_name(group): [self.own_labels(group, 0)] for group in config.own_fusions}
        students = {name: self.student(name, 0) for name in config.trainees}
        for name, job in students.items():
            if run.scored_splits(name):
                made[name] = self.cached("run_network", name, [job])

        costs = [
            self.add("time_student", group, [students[name]])
            for group, name in config.first_seeds.items()
        ]
        scores = [self.score(name) for name in run.scored_names()]
        table = self.add(
            "write_scores", "", [*made[LABELS], *scores, *costs, *self._images.values()]
        )
        truth = self.yardstick(run.scored_splits(LABELS))
        kernel = config.fusion.kernel if truth else None  # only the bounds need the fused labels
        diagnosis = self.add("diagnose", "", teachers + self.policy(0) + truth, kernel)
        labels = [index, *made[LABELS]]
        trained = [*labels, *students.values()]
        described = self.named("the config", config_text(run.given))
        report = self.add("write_report", "", [*trained, table, diagnosis, described])
        return {"labels": labels, "student": trained, "report": [report]}

    def add(
        self,
        rule: str,
        subject: str,
        inputs: Iterable[str],
        *settings: object,
        earlier: int = 0,
        shard: Shard = WHOLE,
        gpus: int = 0,
    ) -> str:
        """`earlier`, here and below, is the number of an earlier round, or 0 for the last."""
        hashes = [*self._common, self.named("its settings", settings), *inputs]
        key = digest(rule, subject, hashes, earlier, shard)
        job_id = f"{quote(subject, safe='')[:60] or rule}.{key[:16]}"
        needs = [each for each in hashes if each in self.jobs]
        origins = {self._names[each]: each for each in hashes}
        job = Job(rule, subject, needs, origins, earlier, shard, gpus or int(rule in ON_A_GPU))
        self.jobs[job_id], self._names[job_id] = job, job.title
        return job_id

    def named(self, name: str, *content: object) -> str:
        self._names[key := digest(name, content)] = name
        return key

    def in_round(self, earlier: int) -> Config:
        return self.run.given.in_round(earlier) if earlier else self.config

    def teachers(self, earlier: int) -> list[str]:
        return [job for name in self.in_round(earlier).teachers for job in self._made[name]]

    def policy(self, earlier: int) -> list[str]:
        config, fusion = self.in_round(earlier), self.config.fusion
        if Need.POLICY not in config.needs_of(fusion):
            return []
        evidence = self.evidence(fusion, earlier)
        return [
            self.add("choose_policy", "", evidence, fusion.policy, fusion.seed, earlier=earlier)
        ]

    def labels(self, earlier: int) -> str:
        fusion = self.config.fusion
        inputs = self.teachers(earlier) + (self.policy(earlier) or self.evidence(fusion, earlier))
        options = fusion.model_dump(exclude={"policy", "seed"})
        return self.add("fuse", "", inputs, options, earlier=earlier)

    def own_labels(self, group: str, earlier: int) -> str:
        fusion = self.config.own_fusions[group]
        evidence = self.evidence(fusion, earlier)
        return self.add("fuse", group, evidence, fusion.model_dump(), earlier=earlier)

    def student(self, name: str, earlier: int) -> str:
        group, folder, settings = self.in_round(earlier).trainees[name]
        data = [self.own_labels(group, earlier) if settings.own_fusion else self.labels(earlier)]
        data += [self._truth["target"]] if Need.TRUTH in settings.needs else []
        data += [self.named("its folder", folder)]  # which depends on the order of the seeds
        return self.training("train_student", name, settings, data, earlier)

    def images(self, split: str) -> str:
        if count := self.config.splits[split].scenes:
            return self.add("draw_scenes", split, [], count, scenes.VERSION)
        self.images_keys[split] = frames_key(self.run.frames(split))
        return self.named(f"{split}.images", self.images_keys[split])

    def truth(self, split: str) -> str:
        if self.config.splits[split].scenes:
            return self._images[split]
        masks = self.run.truth(split)
        return self.named(f"{split}.labels", [masks.key(frame) for frame in self.run.frames(split)])

    def training(
        self, rule: str, subject: str, recipe: Recipe, data: list[str], earlier: int = 0
    ) -> str:
        if recipe.start:
            weights = [self.trained(self.config.name_of(recipe.start))]
        elif recipe.repository:
            weights = [self.add("download_weights", recipe.repository, [])]
        elif isinstance(recipe.weights, Path):
            weights = [self.named("its first weights", file_digest(recipe.weights))]
        else:
            weights = []
        settings = recipe.model_dump(mode="json", exclude={"weights", "start", "inference"})
        return self.add(
            rule, subject, data + weights, settings, earlier=earlier, gpus=recipe.devices
        )

    def trained(self, name: str) -> str:
        recipe, data = self.config.trained[name], [self._images["source"], self._truth["source"]]
        data += [self._images["target"]] if isinstance(recipe, Adapting) else []
        return self.training("train_teacher", name, recipe, data)

    def predictions(self, name: str) -> list[str]:
        match self.config.teachers[name]:
            case GivenNetwork() as given:
                class_map = self.run.class_map(name)
                with blamed_on(f"teachers.{name}"):
                    network = self.named("its weights or settings", network_key(given, class_map))
            case TrainedSettings() as recipe:
                keys = recipe.inference.model_dump(mode="json", exclude_unset=True)
                origin = [self.trained(name), self.named("`inference:`", keys)]
                return self.cached("run_network", name, origin)
            case FormerStudent(round=number):
                self._made[labels_name(round_name(number))] = [self.labels(number)]
                network = self.student(STUDENT, number)
            case _:
                folders = [self.folder(name, split) for split in self.run.splits_of(name)]
                files = self.named("its files, or how they are read", folders)
                return self.cached("import_predictions", name, [files])
        return self.cached("run_network", name, [network])

    def folder(self, name: str, split: str) -> str:
        if self.config.splits[split].scenes:  # which may not have been drawn yet
            teacher = self.run.teacher(name, split)
            assert isinstance(teacher, FolderTeacher)
            return fingerprint(teacher, stand_in_frames([teacher]))
        predictions = self.run.predictions(name, split)
        return digest([predictions.key(frame) for frame in self.run.frames(split)])

    def cached(self, rule: str, name: str, origin: list[str]) -> list[str]:
        splits = self.run.cached_splits(name)
        inputs = origin + [self._images[split] for split in splits]
        images = sum(map(self.run.image_count, splits))
        count = self.config.cluster.shards(images, is_light=rule not in ON_A_GPU)
        settings = self._place(), self.run.softmax_scale(name), count
        return [self.add(rule, name, inputs, settings, shard=Shard(n, count)) for n in range(count)]

    def verdict(self, earlier: int) -> str:
        config, judge = self.config, self.config.judge
        if isinstance(judge.backbone, Path):
            files = transformers_folder.files(judge.backbone)
            backbone = self.named("judge.backbone", [file_digest(file) for file in files])
        else:
            backbone = self.add("download_weights", judge.backbone, [])
        inputs = [backbone, self._images["target"], *self._calibration]
        settings = judge.patches, judge.images, config.fusion.seed, Need.FEATURES in config.needs
        features = self.add("describe_images", "", inputs, self._place(), settings)
        return self.add("fit_judge", "", [features, *self.teachers(earlier)], earlier=earlier)

    def evidence(self, fusion: FusionSettings, earlier: int = 0) -> list[str]:
        config = self.in_round(earlier)
        needs, evidence = config.needs_of(fusion), self.teachers(earlier)
        if Need.VERDICT in needs:
            evidence.append(self.verdict(earlier))
        if Need.CERTAINTY in needs and (probe := self.config.probe):
            evidence += [
                self.training("probe", name, probe, self._made[name]) for name in config.teachers
            ]
        if Need.TRUTH in needs:
            evidence.append(self._truth["target"])
        return evidence

    def score(self, name: str) -> str:
        truth = self.yardstick(self.run.scored_splits(name))
        if variant := self.config.compare.get(name):
            return self.add("score", name, self.evidence(variant) + truth, variant.model_dump())
        return self.add("score", name, self._made[name] + truth)

    def yardstick(self, splits: list[str]) -> list[str]:
        """The truth of these splits, and the calibration images, which scores leave out."""
        truth = [self._truth[split] for split in splits]
        return truth + self._calibration if splits else []

    def _place(self) -> tuple[str, str]:
        cache, output = self.run.cache, self.run.output
        return os.path.relpath(cache, output), run_name(cache, output)
