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
    """A vision transformer of the transformers library: a hub name or a folder."""
    patches: int = Field(default=1728, ge=16, le=16384)
    """About how many patches it sees of an image, at most 16,384. Fewer are faster, and lose thin
    things. A patch covers at least 4x4 pixels."""
    images: int = Field(default=200, ge=1, le=10000)
    """The most target images that the judge is fitted on, up to 10,000."""

    def sample(self, frames: Sequence[Frame], seed: int) -> list[Frame]:
        """Further images leave most of the sample in place."""
        return shuffled(frames, seed)[: self.images]
