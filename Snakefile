# From images and teachers to pseudo-labels, a student and a report.
#
# The plan holds a job for each thing that the config asks for, under an id that is a hash of what
# the job depends on. A job's declared output is a receipt. See docs/architecture.md.

from segfuse.pipeline.demands import Demands
from segfuse.pipeline.snakefile import begin, conda_environments, job_command, plan_for

plan = plan_for(workflow, config)
demands = Demands(plan, workflow)
RUN_JOB = job_command(workflow)
CPU_ENV, GPU_ENV = conda_environments(plan)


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
    begin(plan)


onsuccess:
    from segfuse.pipeline.summary import print_summary

    print_summary(plan)
