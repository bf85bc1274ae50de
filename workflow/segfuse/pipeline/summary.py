"""The last words of a run: the scores, and where the results are."""

from rich.console import Console

from segfuse.config.schema import LABELS
from segfuse.pipeline.plan import Plan
from segfuse.pipeline.run import STUDENT_FILE, Run
from segfuse.policies import files as policy_files
from segfuse.report import diagnostics, scores


def print_summary(plan: Plan) -> None:
    run, console = Run(plan.config), Console(highlight=False, markup=False, soft_wrap=True)
    done = {job.rule for job_id, job in plan.jobs.items() if plan.receipt(job_id).exists()}
    is_scored = "write_scores" in done and bool(run.scored_names())
    if is_scored:
        console.print(scores.miou_table(run.scores()))
    for title, name, is_made in [
        ("Labels", LABELS, "fuse" in done),
        ("Policy", policy_files.FILE_NAME, "choose_policy" in done),
        ("Disputes", diagnostics.BY_IMAGE, "diagnose" in done),
        ("Student", STUDENT_FILE, "train_student" in done),
        ("Scores", scores.FILE_NAME, is_scored),
    ]:
        if is_made:
            console.print(f"{title + ':':10}{run.output / name}")
