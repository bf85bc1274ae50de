# snakemake --profile profiles/slurm --configfile my.yaml, or segfuse run my.yaml --profile slurm
#
# The account, the partitions and the GPU model go in `cluster:` in the config, and each rule
# states its memory and time. See docs/clusters.md.
executor: slurm
jobs: 32
retries: 2           # with twice, and then three times the memory and time
slurm-requeue: true  # after pre-emption or a node's failure
latency-wait: 60     # for a file from another node to show up
show-failed-logs: true
