# From images and teachers to pseudo-labels, a student and scores.
#
# The plan holds a job for each thing that the config asks for, under an id that is a hash of what
# the job depends on: see workflow/segfuse/pipeline/graph.py. A job's declared output is a receipt.

import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from segfuse.errors import plain_errors
from segfuse.pipeline.demands import Demands
from segfuse.pipeline.links import python_path
from segfuse.pipeline.plan import open_plan, wait_for_other_runs
from segfuse.pipeline.summary import print_summary
from segfuse.progress import show_messages

show_messages()

# Not the `configfile:` directive, which would merge the example into the user's config.
with plain_errors():
    plan = open_plan(
        workflow.overwrite_configfiles or [Path(workflow.basedir, "config.yaml")],
        workflow.config_settings.config,
        workflow.is_main_process,
    )

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON = f'PYTHONPATH="$PWD"/{python_path()} python' if USES_CONDA else "{sys.executable:q}"
JOB = PYTHON + " -m segfuse.pipeline {plan.work:q}/plan.json {output:q}"
# Messages go to the terminal and the log. Standard output stays the terminal's, for progress bars.
RUN_JOB = "(" + JOB + " 2>&1 >&3 | tee {log:q}) 3>&1"

demands = Demands(plan, workflow)
CPU_ENV = f"{workflow.basedir}/envs/cpu.yaml"
GPU_ENV = f"{workflow.basedir}/envs/cuda.yaml" if plan.config.cluster.gpus else CPU_ENV


rule all:
    input:
        plan.target("report"),
    message:
        "All done"


rule labels:
    input:
        plan.target("labels"),
    message:
        "All done"


rule student:
    input:
        plan.target("student"),
    message:
        "All done"


rule report:
    input:
        plan.target("report"),
    message:
        "All done"


include: "rules/data.smk"
include: "rules/teachers.smk"
include: "rules/judging.smk"
include: "rules/fusion.smk"
include: "rules/student.smk"
include: "rules/report.smk"


onstart:
    with plain_errors():
        wait_for_other_runs(plan)
        plan.start()


onsuccess:
    print_summary(plan)
