rule choose_policy:
    input:
        plan.inputs,
    output:
        plan.output("choose_policy"),
    log:
        plan.log("choose_policy"),
    conda:
        CPU_ENV
    threads: demands.threads
    resources:
        **demands.on_cpus(gigabytes=8, hours=1),
    message:
        "Choosing a teacher for each class"
    shell:
        RUN_JOB


rule fuse:
    input:
        plan.inputs,
    output:
        plan.output("fuse"),
    log:
        plan.log("fuse"),
    conda:
        CPU_ENV
    threads: demands.threads
    resources:
        **demands.on_cpus(gigabytes=8, hours=2),
    message:
        "Fusing the pseudo-labels"
    shell:
        RUN_JOB
