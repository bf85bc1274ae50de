"""The section `cluster`. docs/clusters.md explains each key."""

from typing import Annotated

from pydantic import Field, PositiveInt

from segfuse.settings import Settings

MOST_SHARDS = 16

SlurmName = Annotated[str, Field(pattern=r"^\w[\w.,+-]*$")]


class ClusterSettings(Settings):
    account: SlurmName | None = None
    partition: SlurmName | None = None
    gpu_partition: SlurmName | None = "gpu"
    gpu_model: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.]+$")] | None = None
    gpus: bool = True
    images_per_job: PositiveInt = 500

    def shards(self, images: int) -> int:
        return min(-(-images // self.images_per_job), MOST_SHARDS)
