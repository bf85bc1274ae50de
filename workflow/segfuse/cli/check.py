"""`segfuse check` and `segfuse download`: what comes before a run."""

from pathlib import Path

from segfuse.pipeline.jobs.data import download_weights
from segfuse.pipeline.plan import open_plan
from segfuse.pipeline.reasons import reasons
from segfuse.pipeline.results import caveats
from segfuse.pipeline.run import Run


def check_config(config: Path) -> None:
    plan = open_plan([config], {}, is_main_process=True)
    print("The config and the data are sound.", *caveats(Run(plan.config)), sep="\n")
    if lines := list(reasons(plan)):
        print("A run would start these jobs. Each skips what turns out to be up to date.")
        print(*(f"  {line}" for line in lines), sep="\n")
    else:
        print("A run would redo nothing.")


def download_for(config: Path) -> None:
    """Teachers from the hub are fetched as the config is read."""
    plan = open_plan([config], {}, is_main_process=True)
    for job in plan.jobs.values():
        if job.rule == "download_weights":
            download_weights(Run(plan.config), job.subject)
    print("The run needs nothing more from the hub.")
