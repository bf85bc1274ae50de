rule train_teacher:
    input:
        plan.inputs,
    output:
        plan.output("train_teacher"),
    log:
        plan.log("train_teacher"),
    threads: all_cores
    params:
        subject=plan.subject,
    message:
        "Training {params.subject}"
    shell:
        RUN_JOB


rule run_network:
    input:
        plan.inputs,
    output:
        plan.output("run_network"),
    log:
        plan.log("run_network"),
    threads: all_cores
    params:
        subject=plan.subject,
    message:
        "Running {params.subject} over the images, into the cache"
    shell:
        RUN_JOB


rule import_predictions:
    input:
        plan.inputs,
    output:
        plan.output("import_predictions"),
    log:
        plan.log("import_predictions"),
    threads: share_of_cores
    params:
        subject=plan.subject,
    message:
        "Reading the predictions of {params.subject} into the cache"
    shell:
        RUN_JOB


rule index_cache:
    input:
        plan.inputs,
    output:
        plan.output("index_cache"),
    log:
        plan.log("index_cache"),
    localrule: True
    message:
        "Listing the cache key of each teacher and image"
    shell:
        RUN_JOB
