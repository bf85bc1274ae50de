"""Runs one job of a plan: `python -m segfuse.pipeline RECEIPT`. The rules call this."""

import sys
import time
from pathlib import Path

from segfuse.errors import SegfuseError, plain_errors
from segfuse.pipeline.gpus import take_gpus
from segfuse.pipeline.jobs import JOBS
from segfuse.pipeline.plan import PLAN_FILE, read_plan
from segfuse.pipeline.receipts import write_receipt
from segfuse.pipeline.run import Run
from segfuse.progress import show_messages
from segfuse.tuning import exit_quickly, reuse_freed_memory


def run_job(receipt: Path) -> None:
    plan = read_plan(plan_file := receipt.parents[2] / PLAN_FILE)
    if receipt.stem not in plan.jobs:
        raise SegfuseError(f"{plan_file} no longer has this job: a newer run has taken over.")
    job = plan.jobs[receipt.stem]
    show_messages(prefix=f"[{job.title}] ")
    run = Run(plan.config, job.earlier_round, job.shard)
    run.planned_images = plan.images
    with take_gpus(job.gpus):
        start = time.monotonic()
        files = JOBS[job.rule](run, job.subject)
    write_receipt(receipt, time.monotonic() - start, files, plan.config.output)


if __name__ == "__main__":
    reuse_freed_memory()
    exit_quickly()
    with plain_errors():
        run_job(Path(sys.argv[1]).absolute())
