"""Writing the pseudo-labels, around those that the user has corrected."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource, encode_mask
from segfuse.errors import listed
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.storage.atomic import sweeping
from segfuse.storage.hashing import digest
from segfuse.storage.outputs import Outputs

log = logging.getLogger(__name__)


def label_name(frame: Frame, folder: str) -> str:
    return str(PurePosixPath(folder, f"{frame.name}.png"))


def write_labels(
    fusion: LabelSource, frames: Sequence[Frame], classes: Classes, outputs: Outputs, folder: str
) -> None:
    """Fuses only the frames whose label file is missing or out of date."""

    def write(frame: Frame) -> str:
        name, key = label_name(frame, folder), digest(fusion.key(frame), classes)
        if outputs.is_current(name, key):
            return "current"
        if outputs.is_edited(name):
            return "edited"
        outputs.write(name, encode_mask(fusion.labels(frame), classes), key)
        return "fused"

    outputs.refuse_foreign(label_name(frame, folder) for frame in frames)
    with sweeping(outputs.root / folder):
        outcomes = list(with_progress(parallel_map(write, frames), len(frames), "images"))
    counts = Counter(outcomes)
    log.info("%d images fused, %d up to date", counts["fused"], counts["current"])
    if edited := [
        f.name for f, outcome in zip(frames, outcomes, strict=True) if outcome == "edited"
    ]:
        log.warning("Kept your edits to %s. Delete a label to have it fused again.", listed(edited))
