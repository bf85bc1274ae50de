"""The `judge` section of the config."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from segfuse.data.images import Frame, shuffled
from segfuse.errors import SegfuseError
from segfuse.networks.hub import is_hub_name
from segfuse.settings import Settings, locate
from segfuse.teachers.formats import transformers_folder


def _backbone(typed: object) -> object:
    if is_hub_name(typed):
        return str(typed)
    if not (folder := locate(typed)).is_dir():
        raise SegfuseError(f"there is no folder {folder}. Give a hub name or a model's folder.")
    transformers_folder.files(folder)
    return folder


class JudgeSettings(Settings):
    backbone: Annotated[str | Path, BeforeValidator(_backbone)] = "facebook/dinov2-small"
    patches: int = Field(default=1728, ge=16, le=16384)
    images: int = Field(default=200, ge=1, le=10000)

    def sample(self, frames: Sequence[Frame], seed: int) -> list[Frame]:
        """Further images leave most of the sample in place."""
        return shuffled(frames, seed)[: self.images]
