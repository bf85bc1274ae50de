"""`segfuse score`: a folder of label maps against a folder of ground truth."""

import json
import logging
from math import isnan
from pathlib import Path

import rich

from segfuse.data.classes import parse_classes
from segfuse.data.images import Frame
from segfuse.data.masks import MaskFolder, require_files
from segfuse.errors import blamed_on
from segfuse.report.scores import class_table
from segfuse.report.synthia import subset_means
from segfuse.scoring.iou import class_mean, score

log = logging.getLogger(__name__)


def score_folder(predictions: Path, truth: Path, class_set: str, as_json: bool) -> None:
    with blamed_on("--classes"):
        classes = parse_classes(class_set)
    guesses, facts = MaskFolder(predictions, classes), MaskFolder(truth, classes)
    frames = [Frame(name, path) for name, path in facts.files.items()]
    facts.refuse_empty()
    require_files(frames, guesses.files, predictions)
    if unscored := len(guesses.files) - len(frames):
        log.warning("%d of the label maps have no ground truth, and are left out", unscored)

    iou = score(guesses, facts, frames)
    means = subset_means(iou.tolist(), classes)
    if as_json:
        by_class = _without_nan(dict(zip(classes, iou, strict=True)))
        print(json.dumps(_without_nan({"miou": class_mean(iou), **means}) | {"iou": by_class}))
    else:
        rich.print(class_table(iou.tolist(), classes, means))


def _without_nan(values: dict[str, float]) -> dict[str, float | None]:
    return {key: None if isnan(value) else value for key, value in values.items()}
