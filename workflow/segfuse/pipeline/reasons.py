"""What a run would redo, and why."""

from collections.abc import Iterator

from segfuse.errors import listed
from segfuse.pipeline.graph import Job
from segfuse.pipeline.plan import Plan, former_jobs
from segfuse.pipeline.run import Run


def reasons(plan: Plan) -> Iterator[str]:
    """A line for each job that lacks its receipt, or follows one. Shards share a line."""
    former, run = {job.title: job for job in former_jobs(plan.file).values()}, Run(plan.config)
    writers, redone = plan.pending_writers(), set[str]()
    for job_id, job in plan.jobs.items():
        newer = {plan.jobs[each].title for each in job.needs if _is_newer(plan, each, job_id)}
        after = [name for name in job.origins if name in redone or name in newer]
        if job.title not in redone and (after or not plan.receipt(job_id).exists()):
            redone.add(job.title)
            line = f"{job.title}: {_reason(job, former.get(job.title), after)}"
            if job.subject and job.rule in ("run_network", "import_predictions"):
                line += _images_to_predict(run, job.subject) if writers.get(job.subject) else ""
            yield line


def _is_newer(plan: Plan, one: str, other: str) -> bool:
    """As after a run that stopped short of the other."""
    times = [it.stat().st_mtime_ns for it in map(plan.receipt, (one, other)) if it.exists()]
    return len(times) == 2 and times[0] > times[1]


def _reason(job: Job, former: Job | None, after: list[str]) -> str:
    if not former:
        return "it is new"
    names = [name for name in job.origins | former.origins if name not in after]
    changed = [name for name in names if job.origins.get(name) != former.origins.get(name)]
    causes = [f"a change in {listed(changed)}"] if changed else []
    causes += [f"it follows {listed(after, 3)}"] if after else []
    return "; ".join(causes) or "its results are unfinished, or have been deleted or changed"


def _images_to_predict(run: Run, name: str) -> str:
    splits = run.cached_splits(name)
    missing = sum(len(run.predictions(name, each).missing(run.frames(each))) for each in splits)
    return f" ({missing} of {sum(map(run.image_count, splits))} images to predict)"
