"""Writing the pseudo-labels, around those that the user has corrected."""

import logging
from collections.abc import Sequence
from pathlib import PurePosixPath

from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource, encode_mask
from segfuse.labelling.origin import Origin
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.storage.atomic import sweeping
from segfuse.storage.hashing import digest
from segfuse.storage.outputs import Outputs, State, count_states

log = logging.getLogger(__name__)


def label_name(frame: Frame, folder: str) -> str:
    return str(PurePosixPath(folder, f"{frame.name}.png"))


def write_labels(
    fusion: LabelSource, frames: Sequence[Frame], classes: Classes, outputs: Outputs, folder: str
) -> None:
    """Fuses only the frames whose label file is missing or out of date."""

    def renew(frame: Frame) -> tuple[str, State]:
        name, key = label_name(frame, folder), digest(fusion.key(frame), classes)
        state = outputs.renew(name, key, lambda: encode_mask(fusion.labels(frame), classes))
        return frame.name, state

    outputs.refuse_foreign(label_name(frame, folder) for frame in frames)
    with Origin(outputs, folder).becoming(classes, frames), sweeping(outputs.root / folder):
        counts = count_states(with_progress(parallel_map(renew, frames), len(frames), "images"))
    log.info("%d images fused, %d up to date", *counts)
