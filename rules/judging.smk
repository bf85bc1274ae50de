rule describe_images:
    input:
        plan.inputs,
    output:
        plan.output("describe_images"),
    log:
        plan.log("describe_images"),
    threads: all_cores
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
    threads: all_cores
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
    threads: all_cores
    params:
        subject=plan.subject,
    message:
        "Probing {params.subject}: how sure is a student that learns from it alone?"
    shell:
        RUN_JOB
