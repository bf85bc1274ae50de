rule train_student:
    """Train the student on the pseudo-labels."""
    input:
        plan.inputs,
    output:
        plan.output("train_student"),
    log:
        plan.log("train_student"),
    threads: all_cores
    shell:
        RUN_JOB
