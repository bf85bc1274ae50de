"""What a run would redo, and why."""

from collections.abc import Iterator

from segfuse.errors import listed
from segfuse.pipeline.graph import Job
from segfuse.pipeline.plan import Plan, former_jobs
from segfuse.pipeline.run import Run


def reasons(plan: Plan) -> Iterator[str]:
    """A line for each job that is due. Shards share a line."""
    former, run = {job.title: job for job in former_jobs(plan.file).values()}, Run(plan.config)
    writers, due = plan.pending_writers(), plan.due()
    for title, job_id in {plan.jobs[job_id].title: job_id for job_id in due}.items():
        job, after = plan.jobs[job_id], {plan.jobs[each].title for each in due[job_id]}
        line = f"{title}: {_reason(job, former.get(title), [n for n in job.origins if n in after])}"
        if job.rule in ("run_network", "import_predictions") and writers.get(job.subject):
            line += _images_to_predict(run, job.subject)
        yield line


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
