"""The settings that a fusion method reads."""

from typing import Annotated

from pydantic import AfterValidator, Field

from segfuse.errors import SegfuseError
from segfuse.settings import Settings

# By method. `released` is what the code of the paper's authors does.
PRESETS: dict[str, dict[str, dict[str, object]]] = {
    "released": {
        "channel": {"kernel": 5, "fill": True, "outsiders": True, "min_certainty": 0.9},
        "mean": {"min_certainty": 0.9},
    }
}


def _odd(kernel: int) -> int:
    if kernel < 1 or kernel % 2 == 0:
        raise SegfuseError(f"must be a positive odd number, such as 13, not {kernel}.")
    return kernel


class FusionOptions(Settings):
    kernel: Annotated[int, AfterValidator(_odd)] = Field(
        default=13, json_schema_extra={"minimum": 1, "not": {"multipleOf": 2}}
    )
    """For `channel`: the side of the window that settles conflicts. Any odd number."""
    fill: bool = False
    """For `channel`: give unclaimed pixels a class."""
    outsiders: bool = False
    """For `channel`: let a class win a contested pixel that it does not claim."""
    min_certainty: float = Field(default=0, ge=0, le=1)
    """From 0 to 1: leave pixels unlabelled whose [certainty](fusion.md#options) is lower."""
