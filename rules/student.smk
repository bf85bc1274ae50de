rule train_student:
    input:
        plan.inputs,
    output:
        plan.output("train_student"),
    log:
        plan.log("train_student"),
    threads: all_cores
    message:
        "Training the student on the pseudo-labels"
    shell:
        RUN_JOB
