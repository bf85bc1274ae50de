"""A config at work: its images, its teachers, and the place of everything that it makes."""

import json
from collections.abc import Sequence
from pathlib import Path

from segfuse.cache.store import CachedPredictions
from segfuse.config.schema import LABELS, STUDENT, Config
from segfuse.config.sections import TrainedSettings
from segfuse.data.images import Frame, find_frames
from segfuse.data.masks import LabelSource, MaskFolder, require_files
from segfuse.errors import blamed_on
from segfuse.labelling.methods import METHODS
from segfuse.networks import card
from segfuse.report.scores import Score
from segfuse.storage.hashing import digest, file_digest, recall_digests
from segfuse.storage.outputs import WORK, Outputs
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.kinds.checkpoint import CheckpointSettings
from segfuse.teachers.kinds.common import GivenNetwork, GivenTeacher
from segfuse.teachers.kinds.predictions import PredictionsSettings
from segfuse.teachers.network import NetworkTeacher
from segfuse.teachers.teacher import Teacher
from segfuse.training import recipe as recipes

SCENES = "scenes"
STUDENT_FILE = f"{STUDENT}/{card.FILE_NAME}"
CACHE_INDEX = "cache.json"


class Run:
    def __init__(self, config: Config):
        self.config = config
        self.classes = config.classes
        self.output = config.output
        self.outputs = Outputs(config.output)
        self.cache = config.cache_folder
        self.work = config.output / WORK
        self.digest_memo = self.work / "digests-v1.json"
        self._frames: dict[str, list[Frame]] = {}
        recall_digests(self.digest_memo)

    def frames(self, split: str) -> list[Frame]:
        if split not in self._frames:
            folder = self.config.splits[split].images or self.output / SCENES / split / "images"
            with blamed_on(f"{split}.images"):
                self._frames[split] = find_frames(folder)
        return self._frames[split]

    def truth(self, split: str) -> MaskFolder:
        folder = self.config.splits[split].labels or self.output / SCENES / split / "labels"
        frames = self.frames(split)
        with blamed_on(f"{split}.labels"):
            return self._masks(folder, frames)

    def fused_labels(self) -> MaskFolder:
        """As they lie on disk, with the user's corrections."""
        return self._masks(self.output / LABELS, self.frames("target"))

    def splits_of(self, name: str) -> list[str]:
        """The splits that a teacher, the labels or the student cover."""
        teacher = self.config.teachers.get(name)
        is_short = isinstance(teacher, PredictionsSettings) and not teacher.validation_predictions
        if name == LABELS or is_short or not self.config.validation:
            return ["target"]
        return ["target", "validation"]

    def scored_splits(self, name: str) -> list[str]:
        return [split for split in self.splits_of(name) if self.config.splits[split].has_labels]

    def class_map(self, name: str) -> ClassMap:
        given = self.config.teachers.get(name)
        if not isinstance(given, GivenTeacher):
            return ClassMap(self.classes, self.classes, {})
        with blamed_on(f"teachers.{name}"):
            return ClassMap(given.own_classes or self.classes, self.classes, given.class_map)

    def teacher(self, name: str, split: str) -> Teacher:
        """The student counts as one, so that it is run and cached in the same way."""
        class_map = self.class_map(name)
        match given := self.config.teachers.get(name):
            case PredictionsSettings(predictions=target, validation_predictions=validation):
                folder = validation if validation and split == "validation" else target
                with blamed_on(f"teachers.{name}"):
                    return FolderTeacher(folder, class_map, given)
            case GivenNetwork():
                network = given
            case TrainedSettings():
                network = CheckpointSettings(checkpoint=self.trained_teacher(given))
            case _:
                network = CheckpointSettings(checkpoint=self.output / STUDENT_FILE)
        return NetworkTeacher(network, class_map, self.frames(split))

    def softmax_scale(self, name: str) -> float:
        return 0 if name == STUDENT else self.config.softmax_scale

    def predictions(self, name: str, split: str) -> CachedPredictions:
        teacher, frames = self.teacher(name, split), self.frames(split)
        if isinstance(teacher, FolderTeacher):
            needs_softmax = split == "target" and METHODS[self.config.fusion.method].needs_softmax
            with blamed_on(f"teachers.{name}"):
                teacher.require(frames, softmax=needs_softmax)
        return CachedPredictions(self.cache, teacher, self.softmax_scale(name))

    def ensemble(self) -> dict[str, CachedPredictions]:
        return {name: self.predictions(name, "target") for name in self.config.teachers}

    def downloaded(self, repository: str) -> Path:
        return self.work / "weights" / f"{repository}.safetensors"

    def weights(self, recipe: recipes.Recipe) -> Path | None:
        if recipe.repository:
            return self.downloaded(recipe.repository)
        return recipe.weights if isinstance(recipe.weights, Path) else None

    def training_key(
        self, recipe: recipes.Recipe, frames: Sequence[Frame], labels: LabelSource
    ) -> str:
        weights = self.weights(recipe)
        return digest(
            recipes.VERSION,
            recipe.model_dump(exclude={"weights"}),
            weights and file_digest(weights),
            self.classes,
            sorted((frame.digest, labels.key(frame)) for frame in frames),
        )

    def trained_teacher(self, recipe: TrainedSettings) -> Path:
        key = self.training_key(recipe, self.frames("source"), self.truth("source"))
        return self.work / "teachers" / f"{key}.safetensors"

    def probe_result(self, name: str) -> Path:
        taught, held_back = self.config.probe.split(self.frames("target"))
        key = self.training_key(
            self.config.probe, taught + held_back, self.predictions(name, "target")
        )
        return self.work / "probes" / f"{key}.json"

    def score_result(self, name: str) -> Path:
        return self.work / "scores" / f"{digest(name)}.json"

    def scored_names(self) -> list[str]:
        names = [*self.config.teachers, LABELS, *([STUDENT] if self.config.student else [])]
        return [name for name in names if self.scored_splits(name)]

    def scores(self) -> list[Score]:
        files = [self.score_result(name) for name in self.scored_names()]
        return [Score(*fields) for file in files for fields in json.loads(file.read_bytes())]

    def _masks(self, folder: Path, frames: Sequence[Frame]) -> MaskFolder:
        masks = MaskFolder(folder, self.classes)
        require_files(frames, masks.files, folder)
        return masks
