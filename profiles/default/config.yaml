# Snakemake applies this to every run. With it, the same command goes on after a kill -9.
nolock: true  # its lock would outlive the kill. segfuse holds one that does not
rerun-incomplete: true
