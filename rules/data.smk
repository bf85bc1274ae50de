rule draw_scenes:
    """Draw the synthetic images and labels of one split."""
    input:
        plan.inputs,
    output:
        plan.output("draw_scenes"),
    log:
        plan.log("draw_scenes"),
    localrule: True
    shell:
        RUN_JOB


rule download_weights:
    """Fetch ImageNet weights. Local, since compute nodes often have no internet."""
    input:
        plan.inputs,
    output:
        plan.output("download_weights"),
    log:
        plan.log("download_weights"),
    localrule: True
    shell:
        RUN_JOB
