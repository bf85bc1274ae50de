rule train_teacher:
    input:
        plan.inputs,
    output:
        plan.output("train_teacher"),
    log:
        plan.log("train_teacher"),
    conda:
        GPU_ENV
    threads: demands.threads
    resources:
        **demands.on_gpus(gigabytes=32, hours=8),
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
    conda:
        GPU_ENV
    threads: demands.threads
    resources:
        **demands.on_gpus(gigabytes=16, hours=2),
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
    conda:
        CPU_ENV
    threads: demands.few_threads
    resources:
        **demands.on_cpus(gigabytes=8, hours=1),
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
    conda:
        CPU_ENV
    message:
        "Listing the cache key of each teacher and image"
    shell:
        RUN_JOB
