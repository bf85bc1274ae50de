"""`segfuse score`: a folder of label maps against a folder of ground truth."""

import json
import logging
from math import isnan
from pathlib import Path

import rich

from segfuse.data.classes import parse_classes
from segfuse.data.images import Frame
from segfuse.data.masks import MaskFolder, require_files
from segfuse.errors import SegfuseError, blamed_on
from segfuse.report.scores import class_table
from segfuse.scoring.iou import class_mean, score

log = logging.getLogger(__name__)


def score_folder(predictions: Path, truth: Path, class_set: str, as_json: bool) -> None:
    with blamed_on("--classes"):
        classes = parse_classes(class_set)
    guesses, facts = MaskFolder(predictions, classes), MaskFolder(truth, classes)
    frames = [Frame(name, path) for name, path in facts.files.items()]
    if not frames:
        raise SegfuseError(f"{truth} holds no .png files. Check the path.")
    require_files(frames, guesses.files, predictions)
    if unscored := len(guesses.files) - len(frames):
        log.warning("%d of the label maps have no ground truth, and are left out", unscored)

    iou = score(guesses, facts, frames)
    if as_json:
        miou, *values = (None if isnan(value) else value for value in [class_mean(iou), *iou])
        print(json.dumps({"miou": miou, "iou": dict(zip(classes, values, strict=True))}))
    else:
        rich.print(class_table(iou.tolist(), classes))
