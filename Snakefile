# From images and teachers to pseudo-labels, a student and scores.
#
# The plan holds a job for each thing that the config asks for, under an id that is a hash of what
# the job depends on: see workflow/segfuse/pipeline/graph.py. A job's declared output is a receipt.

import sys
from pathlib import Path

from segfuse.errors import plain_errors
from segfuse.pipeline.plan import open_plan
from segfuse.pipeline.summary import print_summary

# Not the `configfile:` directive, which would merge the example into the user's config.
with plain_errors():
    plan = open_plan(
        workflow.overwrite_configfiles or [Path(workflow.basedir, "config.yaml")],
        workflow.config_settings.config,
        workflow.is_main_process,
    )

# Messages go to the terminal and the log. Standard output stays the terminal's, for progress bars.
JOB = "{sys.executable:q} -m segfuse.pipeline {plan.file:q} {output:q}"
RUN_JOB = "(" + JOB + " 2>&1 >&3 | tee {log:q}) 3>&1"


def all_cores(wildcards):
    """For networks. With all the cores, no two of them share a workstation's GPU."""
    return workflow.cores


def share_of_cores(wildcards):
    """For light jobs of which there is one per teacher."""
    return max(1, workflow.cores // len(plan.config.teachers))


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
include: "rules/scores.smk"


onstart:
    plan.start()


onsuccess:
    print_summary(plan)
