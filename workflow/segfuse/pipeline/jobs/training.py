"""The jobs that train a network. They import torch only once there is something to train."""

import json
import logging
from contextlib import closing
from pathlib import Path

from segfuse.config.students import student_folder
from segfuse.pipeline.courses import probe_course, student_course
from segfuse.pipeline.results import cost_file
from segfuse.pipeline.run import Run
from segfuse.storage.atomic import sweeping, write_atomically
from segfuse.training.course import Course
from segfuse.training.curves import Curves

log = logging.getLogger(__name__)


def train_teacher(run: Run, name: str) -> list[Path]:
    return [_trained(run.teacher_course(name))]


def probe(run: Run, name: str) -> list[Path]:
    course, result = probe_course(run, name)
    if not result.exists():
        from segfuse.training.probe import certainty

        assert run.config.probe
        _, held_back = run.config.probe.split(run.frames("target"))
        write_atomically(
            result, json.dumps(certainty(_trained(course), held_back).tolist()).encode()
        )
        course.checkpoint.unlink(missing_ok=True)
    return [result]


def train_student(run: Run, name: str) -> list[Path]:
    course, file = student_course(run, name), run.student_file(name)
    if course.is_done or not run.outputs.is_current(file, course.folder.name):
        run.outputs.write(file, _trained(course).read_bytes(), course.folder.name)
    return [run.outputs.root / file]


def time_student(run: Run, group: str) -> list[Path]:
    from segfuse.deploying.timing import measure_cost

    frame = min(run.frames("target"), key=lambda frame: frame.digest)
    cost = measure_cost(run.output / student_folder(group), frame.shape)
    write_atomically(file := cost_file(run, group), json.dumps(cost).encode())
    return [file]


def _trained(course: Course) -> Path:
    if course.is_done:
        log.info("This network was trained before")
        with closing(Curves(course.outputs, course.name)) as curves:
            curves.add(course.points())
    else:
        from segfuse.training.loop import train

        with sweeping(course.folder):
            train(course)
    return course.checkpoint
