rule train_teacher:
    """Train a teacher on the labelled source images."""
    input:
        plan.inputs,
    output:
        plan.output("train_teacher"),
    log:
        plan.log("train_teacher"),
    threads: all_cores
    shell:
        RUN_JOB


rule run_network:
    """Cache the predictions of a teacher, or of the student."""
    input:
        plan.inputs,
    output:
        plan.output("run_network"),
    log:
        plan.log("run_network"),
    threads: all_cores
    shell:
        RUN_JOB


rule import_predictions:
    """Cache a folder of predictions, in the run's classes."""
    input:
        plan.inputs,
    output:
        plan.output("import_predictions"),
    log:
        plan.log("import_predictions"),
    threads: share_of_cores
    shell:
        RUN_JOB


rule index_cache:
    """Write down the cache key of each teacher and image."""
    input:
        plan.inputs,
    output:
        plan.output("index_cache"),
    log:
        plan.log("index_cache"),
    localrule: True
    shell:
        RUN_JOB
