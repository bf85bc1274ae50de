"""A config at work: its images, its teachers, and the place of everything that it makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from segfuse.cache.store import CachedPredictions
from segfuse.config.schema import Config
from segfuse.config.sections import FormerStudent
from segfuse.config.students import LABELS, ROUNDS, STUDENT, round_folder
from segfuse.data import scenes
from segfuse.data.folders import refuse
from segfuse.data.images import Frame, find_frames, frames_key
from segfuse.data.masks import LabelSource, MaskFolder, require_files
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.judging.features import Features
from segfuse.needs import Need
from segfuse.networks import card, hub
from segfuse.storage.hashing import digest, recall_digests
from segfuse.storage.outputs import WORK, Outputs
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.kinds.checkpoint import CheckpointSettings
from segfuse.teachers.kinds.common import GivenNetwork, GivenTeacher
from segfuse.teachers.kinds.predictions import PredictionsSettings
from segfuse.teachers.network import NetworkTeacher
from segfuse.teachers.teacher import Teacher
from segfuse.training.course import Course
from segfuse.training.methods.settings import Adapting, TrainedSettings
from segfuse.training.recipe import Recipe

SCENES = "scenes"
CACHE_INDEX = "cache.json"


class Shard(NamedTuple):
    """A job's share of a teacher's images."""

    number: int
    of: int


WHOLE = Shard(0, 1)


class Run:
    """Of an earlier round, if one is given. Its `outputs` are then in a folder of their own."""

    def __init__(self, config: Config, earlier_round: int = 0, shard: Shard = WHOLE):
        self.config = config.in_round(earlier_round or config.rounds)
        self.given, self.earlier_round, self.shard = config, earlier_round, shard
        self.classes = config.classes
        self.output = config.output
        self.outputs = Outputs(
            self.output / round_folder(earlier_round) if earlier_round else self.output
        )
        self.cache = config.cache_folder
        self.work = config.output / WORK
        self.digest_memo = self.work / "digests-v1.bin"
        self.planned_images: Mapping[str, str] = {}
        """For a job: the key that each split's images had when the run began."""
        self._frames: dict[str, list[Frame]] = {}
        recall_digests(self.digest_memo)

    def rounds(self) -> list[Run]:
        return [*(Run(self.given, number) for number in range(1, self.given.rounds)), self]

    @property
    def label_folders(self) -> list[str]:
        """Those of this round alone, within `outputs`."""
        return [each for each in self.config.label_folders.values() if not each.startswith(ROUNDS)]

    def frames(self, split: str, on_twins: Callable[[SegfuseError], None] = refuse) -> list[Frame]:
        if split not in self._frames:
            given = self.config.splits[split]
            with blamed_on(f"{split}.images"):
                frames = find_frames(
                    given.images or self.output / SCENES / split / "images", on_twins
                )
            if split == "calibration" and given.labels:
                with blamed_on("calibration.labels"):
                    frames = MaskFolder(given.labels, self.classes).labelled(frames)
            if split in self.planned_images and self.planned_images[split] != frames_key(frames):
                raise SegfuseError(
                    f"the images in {given.images} are not those that this run began with. If "
                    "their disk is mounted here, run the same command again."
                )
            self._frames[split] = frames
        return self._frames[split]

    def image_count(self, split: str) -> int:
        return self.config.splits[split].scenes or len(self.frames(split))

    def shapes(self, split: str) -> list[tuple[int, int]]:
        """Also of scenes that have not been drawn yet."""
        if count := self.config.splits[split].scenes:
            return [(scenes.HEIGHT, scenes.WIDTH)] * count
        return [frame.shape for frame in self.frames(split)]

    def scored_frames(self, split: str) -> list[Frame]:
        """Calibration images steer the labels, so they must not count."""
        if not self.config.calibration:
            return self.frames(split)
        steering = {frame.digest for frame in self.frames("calibration")}
        if frames := [frame for frame in self.frames(split) if frame.digest not in steering]:
            return frames
        raise SegfuseError(
            f"all images of {split} are calibration images, so none is left to score. "
            f"Give `calibration.labels` only a few files, or remove `{split}.labels`."
        )

    def truth(self, split: str) -> MaskFolder:
        folder = self.config.splits[split].labels or self.output / SCENES / split / "labels"
        frames = self.frames(split)
        with blamed_on(f"{split}.labels"):
            return self._masks(folder, frames)

    def fused_labels(self, name: str = LABELS) -> MaskFolder:
        """As they lie on disk, with the user's corrections."""
        folder = self.outputs.root / self.config.label_folders[name]
        return self._masks(folder, self.frames("target"))

    def splits_of(self, name: str) -> list[str]:
        """The splits that a teacher, the labels, a compared variant or a student cover."""
        config, teacher = self.config, self.config.teachers.get(name)
        is_short = isinstance(teacher, PredictionsSettings) and not teacher.validation_predictions
        covers = {
            "target": True,
            "validation": (teacher or name in config.trainees) and not is_short,
            "calibration": teacher and Need.VERDICT in config.needs,
        }
        return [split for split in config.splits if covers.get(split)]

    def scored_splits(self, name: str) -> list[str]:
        splits = [split for split in self.splits_of(name) if split != "calibration"]
        return [split for split in splits if self.config.splits[split].has_labels]

    def cached_splits(self, name: str) -> list[str]:
        return self.splits_of(name) if name in self.config.teachers else self.scored_splits(name)

    def class_map(self, name: str) -> ClassMap:
        given = self.config.teachers.get(name)
        if not isinstance(given, GivenTeacher):
            return ClassMap(self.classes, self.classes, {})
        with blamed_on(f"teachers.{name}"):
            return ClassMap(given.own_classes or self.classes, self.classes, given.class_map)

    def teacher(self, name: str, split: str) -> Teacher:
        """A student counts as one, so that it is run and cached in the same way."""
        class_map = self.class_map(name)
        match given := self.config.teachers.get(name):
            case PredictionsSettings():
                with blamed_on(f"teachers.{name}"):
                    if folder := given.folder(split):
                        return FolderTeacher(folder, class_map, given)
                    return self._on_twins(given, class_map)
            case GivenNetwork():
                network = given
            case TrainedSettings():
                procedure = given.inference.model_dump(exclude_unset=True)
                checkpoint = self.teacher_course(name).checkpoint
                network = CheckpointSettings(checkpoint=checkpoint, **procedure)
            case FormerStudent(round=number):
                network = CheckpointSettings(
                    checkpoint=self.output / round_folder(number) / STUDENT
                )
            case _:
                network = CheckpointSettings(checkpoint=self.outputs.root / self.student_file(name))
        return NetworkTeacher(network, class_map, self.frames(split))

    def softmax_scale(self, name: str) -> float:
        return self.config.softmax_scale if name in self.config.teachers else 0

    def predictions(self, name: str, split: str) -> CachedPredictions:
        teacher, frames = self.teacher(name, split), self.frames(split)
        if isinstance(teacher, FolderTeacher):
            needs_softmax = split == "target" and Need.SOFTMAX in self.config.needs
            with blamed_on(f"teachers.{name}"):
                teacher.require(frames, softmax=needs_softmax)
        return CachedPredictions(self.cache, teacher, self.softmax_scale(name))

    def ensemble(self) -> dict[str, CachedPredictions]:
        return {name: self.predictions(name, "target") for name in self.config.teachers}

    def downloaded(self, repository: str) -> Path:
        return self.work / "weights" / repository

    def features(self) -> Features:
        backbone = self.config.judge.backbone
        folder = backbone if isinstance(backbone, Path) else self.downloaded(backbone)
        return Features(self.cache, folder, self.config.judge.patches)

    def judged_frames(self) -> dict[str, list[Frame]]:
        """The judge's sample, by split."""
        config = self.config
        splits = ["target", "calibration"] if config.calibration else ["target"]
        return {each: config.judge.sample(self.frames(each), config.fusion.seed) for each in splits}

    def described_frames(self) -> list[Frame]:
        frames = [frame for sample in self.judged_frames().values() for frame in sample]
        return frames + self.frames("target") if Need.FEATURES in self.config.needs else frames

    def course(
        self, name: str, recipe: Recipe, frames: Sequence[Frame], labels: LabelSource
    ) -> Course:
        weights = self.first_weights(recipe)
        return Course(name, Outputs(self.output), recipe, weights, self.classes, frames, labels)

    def first_weights(self, recipe: Recipe) -> Path | None:
        if recipe.start:
            return self.teacher_course(self.given.name_of(recipe.start)).checkpoint
        if recipe.repository:
            return hub.weight_files(self.downloaded(recipe.repository))[0]
        return recipe.weights if isinstance(recipe.weights, Path) else None

    def teacher_course(self, name: str) -> Course:
        recipe = self.given.trained[name]
        course = self.course(name, recipe, self.frames("source"), self.truth("source"))
        is_adapted = isinstance(recipe, Adapting)
        return replace(course, unlabelled=self.frames("target")) if is_adapted else course

    def student_file(self, name: str) -> str:
        return f"{self.config.trainees[name].folder}/{card.FILE_NAME}"

    def score_result(self, name: str) -> Path:
        return self.work / "scores" / f"{digest(name)}.json"

    def scored_names(self) -> list[str]:
        config = self.config
        names = [*config.teachers, *config.compare, *config.label_folders, *config.trainees]
        return [name for name in names if self.scored_splits(name)]

    def _on_twins(self, given: PredictionsSettings, class_map: ClassMap) -> FolderTeacher:
        """For calibration images that are copies of images for which the teacher has files."""
        teacher = FolderTeacher(given.predictions, class_map, given)
        twins: dict[str, tuple[FolderTeacher, str]] = {}
        for split in ("validation", "target"):
            if folder := given.folder(split):
                lender = FolderTeacher(folder, class_map, given)
                twins |= {frame.digest: (lender, frame.name) for frame in self.frames(split)}
        frames = self.frames("calibration")
        if new := [frame.path for frame in frames if frame.digest not in twins]:
            raise SegfuseError(
                f"it has no predictions for the calibration images {listed(new, 3)}. Give it "
                "`calibration_predictions:`, or calibrate with exact copies of target images."
            )
        teacher.borrow({frame.name: twins[frame.digest] for frame in frames})
        return teacher

    def _masks(self, folder: Path, frames: Sequence[Frame]) -> MaskFolder:
        masks = MaskFolder(folder, self.classes)
        require_files(frames, masks.files, folder)
        return masks
