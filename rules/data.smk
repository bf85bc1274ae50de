rule draw_scenes:
    input:
        plan.inputs,
    output:
        plan.output("draw_scenes"),
    log:
        plan.log("draw_scenes"),
    localrule: True
    conda:
        CPU_ENV
    params:
        subject=plan.subject,
    message:
        "Drawing the synthetic scenes of {params.subject}"
    shell:
        RUN_JOB


rule download_weights:
    input:
        plan.inputs,
    output:
        plan.output("download_weights"),
    log:
        plan.log("download_weights"),
    localrule: True  # compute nodes often have no internet
    conda:
        CPU_ENV
    params:
        subject=plan.subject,
    message:
        "Fetching the weights {params.subject}"
    shell:
        RUN_JOB
