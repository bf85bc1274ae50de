"""Training on a small project's ground truth, in this process."""

from projects import CLASSES, TINY, read_table
from segfuse.data.images import find_frames
from segfuse.data.masks import MaskFolder
from segfuse.networks.segmenter import load_segmenter
from segfuse.pipeline.__main__ import run_job
from segfuse.pipeline.plan import open_plan
from segfuse.storage.outputs import Outputs
from segfuse.training.course import Course
from segfuse.training.loop import train
from segfuse.training.recipe import Recipe
from segfuse.training.team import Team


def course(project, output="out", classes=CLASSES, **settings):
    recipe = Recipe(**TINY | {"epochs": None if "steps" in settings else 1} | settings)
    frames, masks = find_frames(project / "images"), MaskFolder(project / "truth", classes)
    return Course("it", Outputs(project / output), recipe, recipe.weights, classes, frames, masks)


def course_of(recipe, frames, labels, unlabelled=()):
    """For an objective alone, which writes nothing."""
    return Course("it", None, recipe, None, CLASSES, frames, labels, unlabelled=unlabelled)


def begun(objective):
    objective.begin_round(0, None, Team())
    return objective


def learn(project, **settings):
    train(planned := course(project, **settings))
    return load_segmenter(planned.checkpoint)


def run_in_process(*config_files):
    """The jobs of the plan, sparing each the import of torch. Returns those that had to run."""
    plan = open_plan(config_files, {}, True)
    plan.start()
    pending = []
    for job_id, job in plan.jobs.items():
        if not plan.receipt(job_id).exists() or set(job.needs) & set(pending):
            run_job(plan.receipt(job_id))
            pending.append(job_id)
    return [plan.jobs[job_id] for job_id in pending]


def run_here(project, **changes):
    return run_in_process(project.write(**changes))


def curve(project, column, output="out"):
    rows = read_table(project / output / "curves/it/curves.csv")
    return [float(row[column]) for row in rows if row[column]]
