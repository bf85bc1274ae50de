rule choose_policy:
    input:
        plan.inputs,
    output:
        plan.output("choose_policy"),
    log:
        plan.log("choose_policy"),
    threads: all_cores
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
    threads: all_cores
    message:
        "Fusing the pseudo-labels"
    shell:
        RUN_JOB
