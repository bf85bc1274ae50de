"""The last words of a run: the scores, and where the results are."""

from collections.abc import Iterator

from rich.console import Console

from segfuse.config.students import LABELS, student_folder
from segfuse.pipeline.plan import Plan
from segfuse.pipeline.results import Results
from segfuse.pipeline.run import Run
from segfuse.policies import files as policy_files
from segfuse.report import diagnostics, scores, seeds, students
from segfuse.training import curves


def caveats(run: Run) -> Iterator[str]:
    splits = {name for name, split in run.config.splits.items() if not split.scenes}
    for seen in sorted(splits & {"target", "source"}) if "validation" in splits else []:
        known, frames = {each.digest for each in run.frames(seen)}, run.scored_frames("validation")
        if count := sum(frame.digest in known for frame in frames):
            yield (
                f"The validation score is not a held-out one: {count} of its {len(frames)} images "
                f"are also {seen} images."
            )


def print_summary(plan: Plan) -> None:
    run, console = Run(plan.config), Console(highlight=False, markup=False, soft_wrap=True)
    done = {job.rule for job_id, job in plan.jobs.items() if plan.receipt(job_id).exists()}
    places = [
        ("Labels", LABELS, "fuse"),
        ("Policy", policy_files.FILE_NAME, "choose_policy"),
        ("Disputes", diagnostics.BY_IMAGE, "diagnose"),
        *(("Student", student_folder(name), "train_student") for name in run.config.all_students),
        ("Curves", curves.FOLDER, "train_student"),
    ]
    if "write_scores" in done:
        results = Results(run)
        if results.spreads:
            console.print(seeds.seeds_table(results.spreads, run.classes))
        if results.students:
            console.print(students.students_table(results.students, results.scores))
        if results.scores:
            console.print(scores.miou_table(results.scores), *caveats(run), sep="\n")
        places += [("Table", name, "write_scores") for name in results.tables()]
    for title, name, rule in places:
        if rule in done:
            console.print(f"{title + ':':10}{run.output / name}")
