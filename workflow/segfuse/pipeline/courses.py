"""What each probe and student of a run learns from."""

from dataclasses import replace
from pathlib import Path

from segfuse.config.students import LABELS, SOFT_OBJECTIVES, labels_name, round_name
from segfuse.pipeline.run import Run
from segfuse.storage.hashing import digest
from segfuse.training.course import Course, SoftTargets


def student_course(run: Run, name: str) -> Course:
    (group, _, settings), frames = run.config.trainees[name], run.frames("target")
    labels = run.fused_labels(labels_name(group) if settings.own_fusion else LABELS)
    title = round_name(run.earlier_round) if run.earlier_round else name
    course = run.course(title, settings, frames, labels)
    if settings.objective in SOFT_OBJECTIVES:
        teachers = list(run.ensemble().values())
        soft = SoftTargets(settings.objective, teachers, settings.temperature)
        return replace(course, soft_targets=soft)
    if settings.objective == "oracle":
        yardstick = labels if course.held_back else None
        return replace(course, labels=run.truth("target"), yardstick=yardstick)
    return course


def probe_course(run: Run, teacher: str) -> tuple[Course, Path]:
    """With the file for its certainties."""
    recipe = run.config.probe
    assert recipe
    taught, held_back = recipe.split(run.frames("target"))
    course = run.course(f"probe of {teacher}", recipe, taught, run.predictions(teacher, "target"))
    return course, course.folder / f"certainty-{digest([f.digest for f in held_back])}.json"
