"""How long the jobs that are due would take here, and what their networks add to the disk."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from segfuse.cache.claims import JUDGE
from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.networks.hub import download_model
from segfuse.parallel import thread_count
from segfuse.pipeline.courses import student_course
from segfuse.pipeline.disk import images_to_describe
from segfuse.pipeline.graph import Job
from segfuse.pipeline.plan import Plan
from segfuse.pipeline.run import Run
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.training.crops import crop_size
from segfuse.training.methods.settings import Adapting, TrainedSettings
from segfuse.training.recipe import Recipe

if TYPE_CHECKING:
    from segfuse.training.pace import Pace

# The small costs are not measured. These are the seconds that they take on a usual core.
START, START_WITH_TORCH, FITTING_THE_JUDGE, PER_LABEL_PIXEL = 0.7, 4, 8, 3e-9
PREDICTING, TRAINING, JUDGING, REST = "Predicting", "Training", "The judge", "All else"

log = logging.getLogger(__name__)


class Forecast:
    """`tried` has the seconds that the given teachers took for `frame`."""

    def __init__(self, plan: Plan, frame: Frame, tried: Mapping[str, float]):
        self.run, self.frame, self.tried = Run(plan.config), frame, tried
        self.seconds, self.network_bytes = defaultdict[str, float](float), 0
        self._writers, due = plan.pending_writers(), plan.due()
        shards: dict[str, list[str]] = defaultdict(list)  # they share a title, and one cost
        for job_id in due:
            shards[plan.jobs[job_id].title].append(job_id)
        for job_ids in shards.values():
            job, after = plan.jobs[job_ids[0]], due[job_ids[0]]
            stage, seconds = (REST, 0) if not after and self._was_trained(job) else self._cost(job)
            start = START_WITH_TORCH if job.gpus else START
            self.seconds[stage] += seconds + start * len(job_ids)

    def _was_trained(self, job: Job) -> bool:
        if job.rule == "train_student":
            return student_course(Run(self.run.given, job.earlier_round), job.subject).is_done
        return job.rule == "train_teacher" and self.run.teacher_course(job.subject).is_done

    def _cost(self, job: Job) -> tuple[str, float]:
        run, config, name = self.run, self.run.config, job.subject
        match job.rule:
            case "run_network" | "import_predictions":
                return PREDICTING, self._predicting(job)
            case "train_teacher":
                recipe = config.trained[name]
                return TRAINING, self._training(recipe, isinstance(recipe, Adapting))
            case "train_student":
                return TRAINING, self._training(self._recipe_of(name))
            case "probe" if config.probe:
                return TRAINING, self._training(config.probe, most_images=config.probe.images)
            case "describe_images":
                return JUDGING, self._describing()
            case "fit_judge":
                return JUDGING, FITTING_THE_JUDGE
            case "fuse" | "diagnose" | "score":
                pixels = sum(map(prod, run.shapes("target")))
                maps = 2 if job.rule == "score" else len(config.teachers)
                return REST, PER_LABEL_PIXEL * pixels * maps / thread_count()
        return REST, 0

    def _predicting(self, job: Job) -> float:
        run, name, pixels = self.run, job.subject, 0
        for split in run.cached_splits(name):
            if self._writers.get(name):
                frames = run.predictions(name, split).missing(run.frames(split))
                pixels += sum(prod(frame.shape) for frame in frames)
            else:
                pixels += sum(map(prod, run.shapes(split)))
        frames_worth = pixels / prod(self.frame.shape)
        if isinstance(run.config.teachers.get(name), GivenTeacher):
            return self.tried.get(name, 0) * frames_worth / (1 if job.gpus else thread_count())
        recipe = self._recipe_of(name)
        return self._pace(recipe).inference * frames_worth * prod(recipe.size or self.frame.shape)

    def _training(self, recipe: Recipe, is_adapted: bool = False, most_images: int = -1) -> float:
        on_source = isinstance(recipe, TrainedSettings) and not is_adapted
        shapes = self.run.shapes("source" if on_source else "target")
        sizes = np.array([recipe.size or shape[::-1] for shape in shapes])
        images = len(shapes) if most_images < 0 else min(len(shapes), most_images)
        crops = recipe.steps_for(images) * recipe.batch * (2 if is_adapted else 1)
        if isinstance(recipe.weights, Path) and not recipe.start:
            from segfuse.training.start import first_network

            first_network(recipe, self.run.classes, recipe.weights)  # which refuses an unfit file
        pace = self._pace(recipe)
        self.network_bytes += (
            4 * pace.parameters * (1 if isinstance(recipe, TrainedSettings) else 2)
        )
        return pace.training * crops * prod(crop_size(sizes, recipe)) / recipe.devices

    def _describing(self) -> float:
        from segfuse.judging.backbone import Backbone

        judge, is_ready = self.run.config.judge, self._writers.get(JUDGE, False)
        if not (images := images_to_describe(self.run, is_ready)):
            return 0
        is_here = is_ready or isinstance(judge.backbone, Path)
        try:
            folder = (
                self.run.features().backbone if is_here else download_model(str(judge.backbone))
            )
        except SegfuseError as error:  # a check may be made without a connection
            log.warning("The estimate leaves out the judge's backbone: %s", error)
            return 0
        backbone = Backbone(folder, judge.patches)
        for count in (1, thread_count()):
            start = time.perf_counter()
            list(backbone.describe([self.frame] * count))
        return (time.perf_counter() - start) * images / count

    def _recipe_of(self, name: str) -> Recipe:
        """The students of earlier rounds have that of `student`."""
        config = self.run.config
        if name in config.trainees:
            return config.trainees[name].settings
        return config.trained.get(name) or next(iter(config.all_students.values()))

    def _pace(self, recipe: Recipe) -> Pace:
        from segfuse.training.pace import measure_pace

        is_frozen = not recipe.backbone_share
        return measure_pace(recipe.network, self.run.classes, is_frozen, recipe.precision)
