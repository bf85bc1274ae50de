rule train_student:
    input:
        plan.inputs,
    output:
        plan.output("train_student"),
    log:
        plan.log("train_student"),
    threads: all_cores
    params:
        subject=plan.subject,
    message:
        "Training {params.subject} on the target images"
    shell:
        RUN_JOB


rule time_student:
    input:
        plan.inputs,
    output:
        plan.output("time_student"),
    log:
        plan.log("time_student"),
    threads: all_cores
    params:
        subject=plan.subject,
    message:
        "Timing {params.subject}"
    shell:
        RUN_JOB
