"""Which of the surveyed folders is the target, the ground truth or a teacher's."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segfuse.arrays import UNLABELLED
from segfuse.data import cityscapes
from segfuse.data.folders import files_by_name
from segfuse.data.images import find_frames, open_image
from segfuse.drafting.survey import IMAGES, MAPS, Survey, spread
from segfuse.teachers import softmax_files

TRUTH = re.compile(r"gt(fine|_.*|-.*)?|.*truth|labels?|masks?|ann.*", re.IGNORECASE)
SPLIT = re.compile(r"train(ing)?|val(id|idation)?|test", re.IGNORECASE)
MAPS_READ = 100  # per folder, to count the classes


@dataclass(frozen=True)
class Cast:
    """Images, with the folders that have a file for them."""

    images: Path
    is_cityscapes: bool
    truths: list[Path]
    """By their names. The nearest comes first."""
    predictions: list[Path]

    @property
    def is_validation(self) -> bool:
        return any(part.lower().startswith("val") for part in self.images.parts[-2:])


def cast_roles(found: Survey) -> tuple[Cast | None, Cast | None]:
    """The target, and the validation set."""
    roots = found.outermost(IMAGES)
    splits = [
        it for it in found.holding_only(IMAGES) if it.parent in roots and SPLIT.fullmatch(it.name)
    ]
    casts = [_cast(folder, found) for folder in roots + splits]
    validation = next((it for it in casts if it.is_validation and it.truths), None)

    def merit(cast: Cast) -> tuple[bool, int, bool, bool]:
        is_held_out = not (validation and validation.images.is_relative_to(cast.images))
        is_training = "train" in cast.images.name.lower() and bool(validation)
        return is_held_out, len(cast.predictions), is_training, bool(cast.truths)

    target = max(casts, key=merit, default=None)
    return target, validation if target and merit(target)[0] else None


def name_of(folder: Path) -> str:
    """That of `cbst/train` is cbst."""
    return next((part for part in reversed(folder.parts) if not SPLIT.fullmatch(part)), "teacher")


def count_classes(folder: Path) -> int:
    """At least so many, going by some of its files."""
    arrays = list(files_by_name(folder, softmax_files.SUFFIXES).values())
    count = 0
    for file in spread(list(files_by_name(folder, [".png"]).values()), MAPS_READ):
        with open_image(file) as mask:
            ids = np.asarray(mask)
        count = max(count, int(ids[ids < UNLABELLED].max(initial=0)) + 1 if ids.ndim == 2 else 0)
    if arrays:
        first, _, last = softmax_files.load_maps(Path(arrays[0])).shape
        count = min((side for side in (first, last) if side >= count), default=count)
    return count


def _cast(images: Path, found: Survey) -> Cast:
    name = find_frames(images)[0].name
    stem = name.removesuffix(cityscapes.IMAGE) + cityscapes.TRUTH
    files = [name + suffix for suffix in (".png", ".PNG", *softmax_files.SUFFIXES)]
    files += [f"{stem}{kind}.png" for kind in (cityscapes.LABEL_IDS, cityscapes.TRAIN_IDS)]
    fitting = [
        folder
        for folder in found.holding_only(MAPS)
        if _splits(folder.parts[-2:]) <= _splits(images.parts) and _has_any(folder, files)
    ]
    truths = [it for it in fitting if TRUTH.fullmatch(name_of(it)) or _has_any(it, files[-2:])]
    truths.sort(key=lambda folder: os.path.relpath(folder, images).count("/"))
    predictions = [folder for folder in fitting if folder not in truths]
    return Cast(images, name.endswith(cityscapes.IMAGE), truths, predictions)


def _has_any(folder: Path, files: Iterable[str]) -> bool:
    return any((folder / file).exists() for file in files)


def _splits(parts: Iterable[str]) -> set[str]:
    """Files of two splits may have the same names."""
    return {part[:3].lower() for part in parts if SPLIT.fullmatch(part)}
