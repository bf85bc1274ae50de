rule probe:
    """Algorithm S1: train a student on one teacher, and measure its certainty per class."""
    input:
        plan.inputs,
    output:
        plan.output("probe"),
    log:
        plan.log("probe"),
    threads: all_cores
    shell:
        RUN_JOB


rule choose_policy:
    """Give each class a teacher."""
    input:
        plan.inputs,
    output:
        plan.output("choose_policy"),
    log:
        plan.log("choose_policy"),
    threads: all_cores
    shell:
        RUN_JOB


rule fuse:
    """Write the pseudo-labels."""
    input:
        plan.inputs,
    output:
        plan.output("fuse"),
    log:
        plan.log("fuse"),
    threads: all_cores
    shell:
        RUN_JOB
