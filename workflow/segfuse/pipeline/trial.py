"""Trying each teacher on one image, before a run."""

import time
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from segfuse.arrays import Labels
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.errors import blamed_on
from segfuse.pipeline.run import Run
from segfuse.report.diagnostics import Diagnosis, Examination
from segfuse.teachers.kinds.common import GivenNetwork, GivenTeacher
from segfuse.teachers.network import NetworkTeacher
from segfuse.teachers.teacher import Teacher


class Trial(NamedTuple):
    diagnosis: Diagnosis
    seconds: dict[str, float]
    """For that image, by each teacher that had to run."""


@dataclass
class Answer:
    """What a teacher said of the one image."""

    given: Labels

    def key(self, frame: Frame) -> str:
        return ""

    def labels(self, frame: Frame) -> Labels:
        return self.given


def try_teachers(run: Run, frame: Frame, pending: Container[str]) -> Trial | None:
    """None if all of them are trained here. Those that are not pending answer from the cache."""
    answers: dict[str, LabelSource] = {}
    seconds = {}
    for name, given in run.config.teachers.items():
        if isinstance(given, GivenTeacher) and name not in pending:
            answers[name] = run.predictions(name, "target")
        elif isinstance(given, GivenTeacher):
            with blamed_on(f"teachers.{name}"):
                if isinstance(given, GivenNetwork):
                    teacher: Teacher = NetworkTeacher(given, run.class_map(name), [frame])
                else:
                    teacher = run.teacher(name, "target")
                answers[name], seconds[name] = _timed(teacher, frame, run.softmax_scale(name) > 0)
    if not answers:
        return None
    return Trial(Examination(run.classes, answers, {}, 1, None, ()).diagnose([frame]), seconds)


def _timed(teacher: Teacher, frame: Frame, with_softmax: bool) -> tuple[Answer, float]:
    """The second time counts, since the first includes loading."""
    for _ in range(2):
        start = time.perf_counter()
        ((labels, _),) = teacher.predict([frame], with_softmax)
    return Answer(labels), time.perf_counter() - start
