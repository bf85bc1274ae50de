rule score:
    """Score a teacher, the labels or the student. Early, so that bad masks show before training."""
    input:
        plan.inputs,
    output:
        plan.output("score"),
    log:
        plan.log("score"),
    priority: 1
    threads: share_of_cores
    shell:
        RUN_JOB


rule write_scores:
    """Gather all scores in one table."""
    input:
        plan.inputs,
    output:
        plan.output("write_scores"),
    log:
        plan.log("write_scores"),
    localrule: True
    shell:
        RUN_JOB
