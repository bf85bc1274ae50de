rule score:
    input:
        plan.inputs,
    output:
        plan.output("score"),
    log:
        plan.log("score"),
    priority: 1  # so that a bad mask shows before any training
    conda:
        CPU_ENV
    threads: demands.few_threads
    resources:
        **demands.on_cpus(gigabytes=8, hours=2),
    params:
        subject=plan.subject,
    message:
        "Scoring {params.subject}"
    shell:
        RUN_JOB


rule write_scores:
    input:
        plan.inputs,
    output:
        plan.output("write_scores"),
    log:
        plan.log("write_scores"),
    localrule: True
    conda:
        CPU_ENV
    message:
        "Writing the table of scores"
    shell:
        RUN_JOB


rule diagnose:
    input:
        plan.inputs,
    output:
        plan.output("diagnose"),
    log:
        plan.log("diagnose"),
    priority: 1
    conda:
        CPU_ENV
    threads: demands.threads
    resources:
        **demands.on_cpus(gigabytes=8, hours=1),
    message:
        "Measuring where the teachers disagree"
    shell:
        RUN_JOB


rule write_report:
    input:
        plan.inputs,
    output:
        plan.output("write_report"),
    log:
        plan.log("write_report"),
    conda:
        CPU_ENV
    threads: demands.threads
    resources:
        **demands.on_cpus(gigabytes=16, hours=1),
    message:
        "Writing the report"
    shell:
        RUN_JOB
