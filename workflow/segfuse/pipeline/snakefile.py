"""What the Snakefile needs besides the plan. `workflow` is Snakemake's."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from segfuse.errors import plain_errors
from segfuse.pipeline import SNAKEFILE
from segfuse.pipeline.links import python_path
from segfuse.pipeline.plan import Plan, open_plan, wait_for_other_runs
from segfuse.progress import show_messages
from segfuse.tuning import exit_quickly


@plain_errors()
def plan_for(workflow: Any, config: Mapping[str, Any]) -> Plan:
    """The `configfile:` directive is not used, as it would merge the example into a user's."""
    show_messages()
    exit_quickly()
    is_module, is_main = not workflow.modifier.is_main_snakefile(), workflow.is_main_process
    if not is_module:
        files = workflow.overwrite_configfiles or [SNAKEFILE.with_name("config.yaml")]
        plan = open_plan(files, workflow.config_settings.config, is_main)
    else:
        overrides = dict(config)
        file = overrides.pop("configfile", None)
        plan = open_plan([Path(file).absolute()] if file else [], overrides, is_main)
    if is_main and plan.growth:
        print(f"The cache and labels will grow by about {decimal(plan.growth)}.", file=sys.stderr)
    # Snakemake ignores a module's `onstart`.
    if is_main and is_module and not workflow.output_settings.dryrun:
        begin(plan)
    return plan


def job_command(workflow: Any) -> str:
    python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
    if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
        python = f'PYTHONPATH="$PWD"/{python_path()} python'
    # Messages go to the terminal and the log. Standard output stays the terminal's, for a bar.
    return f"({python} -m segfuse.pipeline {{output:q}} 2>&1 >&3 | tee {{log:q}}) 3>&1"


def conda_environments(plan: Plan) -> tuple[str, str]:
    """For jobs without a GPU, and for those that may have one."""
    cpu, cuda = (str(SNAKEFILE.parent / f"envs/{name}.yaml") for name in ("cpu", "cuda"))
    return cpu, cuda if plan.config.cluster.gpus else cpu


@plain_errors()
def begin(plan: Plan) -> None:
    wait_for_other_runs(plan)
    plan.start()
