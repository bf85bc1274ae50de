"""The last words of a run: the scores, and where the results are."""

from rich.console import Console

from segfuse.config.students import LABELS, student_folder
from segfuse.pipeline.jobs.fusion import stored_policy
from segfuse.pipeline.plan import Plan
from segfuse.pipeline.results import CAVEATS, Results, caveats, stored_diagnosis
from segfuse.pipeline.run import Run
from segfuse.policies import files as policy_files
from segfuse.report import diagnostics, scores, seeds, students
from segfuse.report.alerts import alerts
from segfuse.report.page import contents as page
from segfuse.training import curves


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
            table = students.students_table(results.students, results.scores)
            console.print(table.without("Network"))  # too wide for a terminal
        if results.scores:
            console.print(scores.miou_table(results.scores), *caveats(run), sep="\n")
        places += [("Table", name, "write_scores") for name in results.tables() if name != CAVEATS]
    if "write_report" in done:
        for alert in alerts(stored_diagnosis(run), run.classes, stored_policy(run)):
            console.print(f"Warning: {alert}")
        places.append(("Report", page.FILE_NAME, "write_report"))
    for title, name, rule in places:
        if rule in done:
            console.print(f"{title + ':':10}{run.output / name}")
