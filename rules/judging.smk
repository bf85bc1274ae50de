rule describe_images:
    input:
        plan.inputs,
    output:
        plan.output("describe_images"),
    log:
        plan.log("describe_images"),
    conda:
        GPU_ENV
    threads: demands.threads
    resources:
        **demands.on_gpus(gigabytes=16, hours=2),
    message:
        "Describing the images with the judge's backbone, into the cache"
    shell:
        RUN_JOB


rule fit_judge:
    input:
        plan.inputs,
    output:
        plan.output("fit_judge"),
    log:
        plan.log("fit_judge"),
    conda:
        CPU_ENV
    threads: demands.threads
    resources:
        **demands.on_cpus(gigabytes=16, hours=1),
    message:
        "Fitting the judge, and weighing the teachers by it"
    shell:
        RUN_JOB


rule probe:
    input:
        plan.inputs,
    output:
        plan.output("probe"),
    log:
        plan.log("probe"),
    conda:
        GPU_ENV
    threads: demands.threads
    resources:
        **demands.on_gpus(gigabytes=32, hours=8),
    params:
        subject=plan.subject,
    message:
        "Probing {params.subject}: how sure is a student that learns from it alone?"
    shell:
        RUN_JOB
