"""What a job asks for, on a workstation and on a cluster. The rules use this."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from segfuse.pipeline.gpus import visible_gpus
from segfuse.pipeline.plan import Plan

CLUSTER_CORES = 8  # per job, or per GPU

type Resources = dict[str, Callable[..., object]]


class Demands:
    """`workflow` is Snakemake's. It knows its executor only once the Snakefile has been read."""

    def __init__(self, plan: Plan, workflow: Any):
        self.plan, self.workflow, self.cluster = plan, workflow, plan.config.cluster

    def threads(self, wildcards: Any) -> int:
        """A workstation's cores are split among its GPUs, so each has one job at a time."""
        gpus = self.plan.jobs[wildcards.job].gpus
        if self._is_on_cluster:
            return CLUSTER_CORES * max(1, gpus)
        cores: int = self.workflow.cores
        return min(cores, max(1, cores // self._gpus) * gpus) if gpus and self._gpus else cores

    def few_threads(self, wildcards: Any) -> int:
        """For light jobs of which there is one per teacher."""
        if self._is_on_cluster:
            return CLUSTER_CORES // 2
        cores: int = self.workflow.cores
        return max(1, cores // len(self.plan.config.teachers))

    def on_cpus(self, gigabytes: int, hours: float) -> Resources:
        def devices(wildcards: Any) -> int:
            return max(1, self.plan.jobs[wildcards.job].gpus)

        return {
            "mem_mb": lambda wildcards, attempt: 1000 * gigabytes * devices(wildcards) * attempt,
            "runtime": lambda wildcards, attempt: round(60 * hours) * attempt,
            "slurm_account": lambda wildcards: self.cluster.account,
            "slurm_partition": lambda wildcards: self.cluster.partition,
        }

    def on_gpus(self, gigabytes: int, hours: float) -> Resources:
        """The memory is the host's, per GPU."""
        wanted = self.on_cpus(gigabytes, hours)
        if self.cluster.gpus:
            wanted["gpu"] = lambda wildcards: self.plan.jobs[wildcards.job].gpus
            wanted["nodes"] = lambda wildcards: 1
            wanted["gpu_model"] = lambda wildcards: self.cluster.gpu_model
            wanted["slurm_partition"] = lambda wildcards: self.cluster.gpu_partition
        return wanted

    @property
    def _is_on_cluster(self) -> bool:
        return bool(self.workflow.non_local_exec or not self.workflow.is_main_process)

    @cached_property
    def _gpus(self) -> int:
        return len(visible_gpus())
