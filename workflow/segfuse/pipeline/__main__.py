"""Runs one job of a plan: `python -m segfuse.pipeline PLAN RECEIPT`. The rules call this."""

import sys
from pathlib import Path

from segfuse.errors import SegfuseError, plain_errors
from segfuse.memory import reuse_freed_memory
from segfuse.pipeline.jobs import JOBS
from segfuse.pipeline.plan import read_plan
from segfuse.pipeline.receipts import write_receipt
from segfuse.pipeline.run import Run
from segfuse.progress import show_messages


def main(plan_file: Path, receipt: Path) -> None:
    reuse_freed_memory()
    plan = read_plan(plan_file)
    if receipt.stem not in plan.jobs:
        raise SegfuseError(f"{plan_file} no longer has this job: a newer run has taken over.")
    rule, subject, _ = plan.jobs[receipt.stem]
    show_messages(prefix=f"[{f'{rule} {subject}'.strip()}] ")
    write_receipt(receipt, JOBS[rule](Run(plan.config), subject), plan.config.output)


if __name__ == "__main__":
    with plain_errors():
        main(*(Path(argument).absolute() for argument in sys.argv[1:]))
