"""The section `cluster`."""

from math import ceil
from typing import Annotated

from pydantic import Field, PositiveInt

from segfuse.settings import Settings

MOST_SHARDS = 16

SlurmName = Annotated[str, Field(pattern=r"^\w[\w.,+-]*$")]


class ClusterSettings(Settings):
    account: SlurmName | None = None
    """The SLURM account. By default, Snakemake's guess."""
    partition: SlurmName | None = None
    """For jobs without a GPU. `null` is the cluster's default."""
    gpu_partition: SlurmName | None = "gpu"
    """For jobs with a GPU. `null` is the cluster's default."""
    gpu_model: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.]+$")] | None = None
    """As in `--gpus=a100:1`. By default, any."""
    gpus: bool = True
    """`false` runs the networks on CPUs, in `partition`."""
    images_per_job: PositiveInt = 500
    """A teacher's images are split into jobs of about this many, and at most 16 jobs. A job that
    reads `predictions:` takes ten times as many. This holds on a workstation too."""

    def shards(self, images: int, is_light: bool) -> int:
        return min(ceil(images / self.images_per_job / (10 if is_light else 1)), MOST_SHARDS)
