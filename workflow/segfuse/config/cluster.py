"""The section `cluster`. docs/clusters.md explains each key."""

from math import ceil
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

    def shards(self, images: int, is_light: bool) -> int:
        return min(ceil(images / self.images_per_job / (10 if is_light else 1)), MOST_SHARDS)
