"""Which of the surveyed folders is the target, the ground truth or a teacher's."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segfuse.arrays import UNLABELLED
from segfuse.data import cityscapes
from segfuse.data.folders import files_by_name
from segfuse.data.images import find_frames, open_image
from segfuse.drafting.survey import IMAGES, MAPS, Survey, spread
from segfuse.errors import SegfuseError
from segfuse.teachers import softmax_files

PHOTOS = re.compile(r".*(image|img|photo|frame|rgb).*", re.IGNORECASE)
TRUTH = re.compile(
    r"gt(fine|[_-].*)?|.*truth|labels?|masks?|ann(ot.*|s|_dir)?|segmentationclass", re.IGNORECASE
)
SPLIT = re.compile(r"(train(ing)?|val(id|idation)?|test)\d*", re.IGNORECASE)
INSTANCES = "SegmentationObject"  # in Pascal VOC
MAPS_READ = 100  # per folder, to count the classes


@dataclass(frozen=True)
class Cast:
    """Images, with the folders that have a file for them."""

    images: Path
    is_cityscapes: bool
    truths: list[Path]
    predictions: list[Path]

    def overlaps(self, other: Cast) -> bool:
        return self.images.is_relative_to(other.images) or other.images.is_relative_to(self.images)


def cast_roles(found: Survey) -> tuple[Cast | None, Cast | None]:
    """The target, and the validation set."""
    roots = found.outermost(IMAGES)
    splits = [it for it in found.holding_only(IMAGES) if it.parent in roots and _splits([it.name])]
    casts = [_cast(folder, found) for folder in roots + splits]
    validation = next(
        (c for c in casts if c.truths and "val" in _splits(c.images.parts[-2:])), None
    )

    def merit(cast: Cast) -> tuple[int, ...]:
        is_training = bool(validation) and "tra" in _splits(cast.images.parts[-2:])
        is_named_so = bool(PHOTOS.fullmatch(unsplit(cast.images).name))
        return len(cast.predictions), is_training, bool(cast.truths), is_named_so

    target = max(casts, key=merit, default=None)
    return target, validation if target and validation and not target.overlaps(validation) else None


def unsplit(folder: Path) -> Path:
    """That of `preds/cbst/train` is `preds/cbst`."""
    return Path(*(part for part in folder.parts if not SPLIT.fullmatch(part)))


def is_beside(one: Path, other: Path) -> bool:
    return unsplit(one).parent == unsplit(other).parent


def count_classes(folder: Path) -> int:
    """At least so many, going by some of its files."""
    arrays = list(files_by_name(folder, softmax_files.SUFFIXES).values())
    count = 0
    for file in spread(list(files_by_name(folder, [".png"]).values()), MAPS_READ):
        with suppress(SegfuseError), open_image(file) as mask:
            if (ids := np.asarray(mask)).ndim == 2:
                count = max(count, int(ids[ids < UNLABELLED].max(initial=0)) + 1)
    if arrays:
        first, _, last = softmax_files.load_maps(Path(arrays[0])).shape
        count = min((side for side in (first, last) if side >= count), default=count)
    return count


def _cast(images: Path, found: Survey) -> Cast:
    name = find_frames(images, on_twins=lambda _: None)[0].name
    stem = name.removesuffix(cityscapes.IMAGE) + cityscapes.TRUTH
    files = [name + suffix for suffix in (".png", ".PNG", *softmax_files.SUFFIXES)]
    files += [f"{stem}{kind}.png" for kind in (cityscapes.LABEL_IDS, cityscapes.TRAIN_IDS)]
    fitting = [
        folder
        for folder in found.holding_only(MAPS)
        if _splits(folder.parts[-2:]) <= _splits(images.parts) and _has_any(folder, files)
    ]
    # Teachers' folders have such names too, so of several, only those beside the images count.
    named = [it for it in fitting if TRUTH.fullmatch(unsplit(it).name) or _has_any(it, files[-2:])]
    truths = [it for it in named if is_beside(it, images) or not named[1:]]
    predictions = [it for it in fitting if it not in truths and it.name != INSTANCES]
    return Cast(images, name.endswith(cityscapes.IMAGE), truths, predictions)


def _has_any(folder: Path, files: Iterable[str]) -> bool:
    return any((folder / file).exists() for file in files)


def _splits(parts: Iterable[str]) -> set[str]:
    """Files of two splits may have the same names."""
    return {part[:3].lower() for part in parts if SPLIT.fullmatch(part)}
