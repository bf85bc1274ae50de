"""The training loop."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from functools import partial
from math import ceil, isfinite
from pkgutil import resolve_name

import numpy as np
from torch import Tensor, nn

from segfuse.data.images import by_content, shuffled
from segfuse.networks.device import use_exact_float32
from segfuse.progress import with_progress
from segfuse.scoring.iou import class_mean, iou
from segfuse.storage.atomic import write_atomically
from segfuse.teachers.teacher import fingerprint
from segfuse.training.agreement import agreement, has_collapsed
from segfuse.training.course import Course
from segfuse.training.curves import Curves
from segfuse.training.history import History, diverged
from segfuse.training.methods.settings import TrainedSettings
from segfuse.training.objectives.ensemble import ENSEMBLES
from segfuse.training.objectives.labels import CrossEntropy
from segfuse.training.objectives.objective import Objective
from segfuse.training.optimiser import Optimiser
from segfuse.training.recipe import ProbeRecipe
from segfuse.training.resuming import load_state, save_state
from segfuse.training.start import first_network
from segfuse.training.step import Share, find_gradient, shares
from segfuse.training.team import Team, run_as_team

CHECKS, POINTS_PER_CHECK = 20, 10
FEWEST_STEPS_TO_LEARN, FINAL_FRAMES = 100, 8
SAVED_PARTS = ("segmenter", "objective", "optimiser")

log = logging.getLogger(__name__)


def train(course: Course) -> None:
    """Leaves the network at `course.checkpoint`. Goes on from where an earlier try stopped."""
    run_as_team(partial(_train, course), course.recipe.devices)


def _train(course: Course, team: Team) -> None:
    use_exact_float32()
    training = Training(course, team)
    training.resume()
    if not team.leads:
        return training.run(None)
    with closing(Curves(course.outputs, course.name)) as curves:
        curves.add(training.history.points)
        training.run(curves)
    training.finish()


def make_objective(course: Course) -> Objective:
    if isinstance(course.recipe, TrainedSettings):
        name = f"{__package__}.methods.{course.recipe.implementation}"
        method: type[Objective] = resolve_name(name)
        return method(course)
    if soft := course.soft_targets:
        # The order of a sum changes its last bits, and the teachers' order must not count.
        frames = by_content(course.taught)
        teachers = sorted(soft.teachers, key=lambda teacher: fingerprint(teacher, frames))
        return ENSEMBLES[soft.objective](course, teachers, soft.temperature)
    return CrossEntropy(course)


class Training:
    """All processes of a team take the same steps. Only its leader scores and writes."""

    def __init__(self, course: Course, team: Team):
        self.course, self.recipe, self.team = course, course.recipe, team
        self.segmenter = first_network(self.recipe, course.classes, course.weights)
        self.objective = make_objective(course).to(self.segmenter.device)
        if team.size > 1 and self.segmenter.device.type == "cuda":
            for module in (self.segmenter, self.objective):
                nn.SyncBatchNorm.convert_sync_batchnorm(module)
        self.rounds = self.objective.rounds()
        self.steps = self.rounds[-1].stop
        self.optimiser = Optimiser(self.segmenter.network, self.recipe, self.objective.optimisers())
        self.history = History()
        self.best: dict[str, Tensor] = {}

    def resume(self) -> None:
        # One reading for all, since another copy of this job may be replacing the file.
        if state := self.team.leaders(partial(load_state, self.course.state)):
            for name in SAVED_PARTS:
                getattr(self, name).load_state_dict(state[name])
            self.history, self.best = History.model_validate_json(state["history"]), state["best"]
            self.objective.step = self.history.step
            log.info("Resuming after step %d", self.history.step)

    def run(self, curves: Curves | None) -> None:
        history, recipe, steps = self.history, self.recipe, self.steps
        checks = {ceil(steps * n / CHECKS) for n in range(1, CHECKS + 1)}
        count = CHECKS * POINTS_PER_CHECK
        points = {ceil(steps * n / count) for n in range(1, count + 1)}
        saved = started = time.monotonic()
        started -= history.seconds
        for share in self._shares(shows_progress=curves is not None):
            rate = self._step(share)
            history.seconds = time.monotonic() - started
            if history.step in points:
                is_check = self.course.held_back and history.step in checks
                miou = self.team.leaders(self._held_back_miou) if is_check else None
                point = history.add_point(self.objective.epochs(), rate, miou)
                if miou is not None and not history.checks_since_best:
                    self.best = deepcopy(self.segmenter.state_dict())
                if curves:
                    curves.add([point])
                if history.checks_since_best >= recipe.patience:
                    break
            is_due = time.monotonic() - saved >= recipe.save_every
            if self.team.leads and is_due and history.step < steps:
                self._save()
                saved = time.monotonic()

    def _shares(self, shows_progress: bool) -> Iterator[Share]:
        """No crop of a round is made before the round begins."""
        objective, history, recipe = self.objective, self.history, self.recipe
        for number, steps in enumerate(self.rounds):
            if not (left := range(history.step, steps.stop)):
                continue
            if left == steps:
                self.optimiser.forget()
            objective.begin_round(number, self.segmenter, self.team)
            log.info(
                "Training %s on %s for %d steps of %d crops of %s",
                *(recipe.network, self.segmenter.device, len(steps), recipe.batch),
                objective.crops.size,
            )
            work = shares(objective, left, self.team)
            if shows_progress:
                work = with_progress(work, self.steps, "steps", left.start, self._status)
            yield from work

    def finish(self) -> None:
        course, history = self.course, self.history
        if self.best:
            self.segmenter.load_state_dict(self.best)
            kept = history.checks[-1 - history.checks_since_best]
            log.info(
                "Keeping step %d of %d, with %.1f mIoU against the labels of %d held-back images",
                *(kept.step, history.step, kept.held_back_miou, len(course.held_back)),
            )
        if history.skipped:
            log.warning("Skipped %d steps whose gradient was not finite", history.skipped)
        if not all(value.isfinite().all() for value in self.segmenter.state_dict().values()):
            raise diverged(history.step, "its weights are not finite")
        # A probe of a useless teacher has nothing to learn, and that is its finding.
        if self.steps >= FEWEST_STEPS_TO_LEARN and not isinstance(self.recipe, ProbeRecipe):
            census = self.objective.crops.census
            sample = shuffled(census.frames, 0)[:FINAL_FRAMES]
            if has_collapsed(agreement(self.segmenter, sample, census.labels)):
                raise diverged(history.step, "the network sees one class everywhere")
        write_atomically(course.points_file, json.dumps(history.points).encode())
        write_atomically(course.checkpoint, self.segmenter.checkpoint())
        course.state.unlink(missing_ok=True)

    def _step(self, share: Share) -> float:
        rate = self.optimiser.set_rate(self.history.step, self.steps)
        self.history.step += 1
        if found := find_gradient(self.segmenter, self.objective, share, self.team):
            loss, norm = found
            if not isfinite(loss):
                raise diverged(self.history.step, "the loss is not finite")
            if isfinite(norm):
                self.optimiser.step()
                self.objective.after_step(self.segmenter)
                self.history.count(loss, norm)
            else:
                self.history.skip(self.steps)
        self.objective.step = self.history.step
        return rate

    def _held_back_miou(self) -> float:
        labels = self.course.yardstick or self.course.labels
        counts = agreement(self.segmenter, self.course.held_back, labels)
        return float(np.nan_to_num(class_mean(iou(counts))))

    def _save(self) -> None:
        state = {name: getattr(self, name).state_dict() for name in SAVED_PARTS}
        notes = {"history": self.history.model_dump_json(), "best": self.best}
        save_state(self.course.state, state | notes)

    def _status(self) -> str:
        losses = (point.loss for point in reversed(self.history.points) if point.loss is not None)
        return next((f"loss {loss:.3f}" for loss in losses), "")
