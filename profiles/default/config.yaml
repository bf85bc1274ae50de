# Snakemake applies this to every run. With it, the same command goes on after a kill -9.
nolock: true  # its lock would outlive the kill. segfuse holds one that does not
rerun-incomplete: true
rerun-triggers: [mtime]  # a receipt's name already stands for all else
quiet: [reason]  # it would list receipts. `segfuse check` gives the real reasons
