"""Models that were exported for one shape of input."""

from collections.abc import Sequence
from pathlib import Path

from segfuse.errors import SegfuseError
from segfuse.networks.procedure import Procedure, Size


def fit_shape(
    shape: Sequence[object], given: Procedure, path: Path
) -> tuple[Procedure, int | None]:
    """The procedure and the fixed batch, for (N, 3, H, W) in which only fixed sides are ints."""
    sides = [side if isinstance(side, int) and side > 0 else None for side in shape]
    if len(sides) != 4 or sides[1] not in (3, None):
        raise SegfuseError(
            f"{path} takes the shape {list(shape)}. Export it for (batch, 3, height, width)."
        )
    batch, _, height, width = sides
    if not (height and width):
        return given.over(Procedure()), batch
    size = Size(width, height)
    if given.size not in (None, size) or given.scales != (1,):
        raise SegfuseError(f"{path} takes only {size}, so remove `size:` and `scales:`.")
    return given.over(Procedure()).model_copy(update={"size": size}), batch
