rule train_student:
    input:
        plan.inputs,
    output:
        plan.output("train_student"),
    log:
        plan.log("train_student"),
    conda:
        GPU_ENV
    threads: demands.threads
    resources:
        **demands.on_gpus(gigabytes=32, hours=8),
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
    conda:
        GPU_ENV
    threads: demands.threads
    resources:
        **demands.on_gpus(gigabytes=8, hours=0.25),
    params:
        subject=plan.subject,
    message:
        "Timing {params.subject}"
    shell:
        RUN_JOB
