"""Finding out whether a network may run in half precision."""

import logging
from collections.abc import Sequence
from heapq import nsmallest

from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.inference.model import Model
from segfuse.inference.runner import Runner
from segfuse.networks.device import best_device, has_bfloat16

SAME_LABELS = 0.995
TRIAL_FRAMES = 4
FEWEST_FRAMES = 16  # with fewer, the trial would cost more than it can save

log = logging.getLogger(__name__)


def may_use_half(model: Model, classes: int, frames: Sequence[Frame]) -> bool:
    """Tried on a sample that depends only on the images, so that a resumed run decides alike."""
    device = best_device()
    is_offered = model.has_half_precision and (device.type == "cuda" or has_bfloat16(device))
    if not is_offered or model.procedure.precision == "full" or len(frames) < FEWEST_FRAMES:
        return False
    sample = nsmallest(TRIAL_FRAMES, frames, key=lambda frame: frame.digest)
    full, half = (Runner(model, classes, half).run(sample) for half in (False, True))
    try:
        is_safe = all(
            (exact.softmax.max(0).indices == rough.softmax.max(0).indices).float().mean()
            >= SAME_LABELS
            for exact, rough in zip(full, half, strict=True)
        )
    except SegfuseError:  # if half precision was not the cause, the real run will meet it again
        is_safe = False
    log.info("Half precision %s", "keeps the labels" if is_safe else "is not used: labels change")
    return is_safe
