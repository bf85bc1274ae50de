"""Which of the surveyed folders is the target, the ground truth or a teacher's."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segfuse.arrays import UNLABELLED
from segfuse.data import cityscapes
from segfuse.data.folders import files_by_name
from segfuse.data.images import find_frames, open_image
from segfuse.drafting.folder_names import PHOTOS, TRUTH, is_beside, splits_in, unsplit
from segfuse.drafting.survey import IMAGES, MAPS, Survey, spread
from segfuse.errors import SegfuseError
from segfuse.teachers import softmax_files

INSTANCES = "SegmentationObject"  # in Pascal VOC
NAMES_TRIED = 15
FIRST_IMAGES = 4  # a label map beside its image sorts next to it
MAPS_READ = 100  # per folder, to count the classes


@dataclass(frozen=True)
class Cast:
    """Images, with the folders that have a file for them."""

    images: Path
    first_images: list[Path]
    is_cityscapes: bool
    truths: list[Path]
    predictions: list[Path]

    def overlaps(self, other: Cast) -> bool:
        return self.images.is_relative_to(other.images) or other.images.is_relative_to(self.images)


def cast_roles(found: Survey) -> tuple[Cast | None, Cast | None]:
    """The target, and the validation set."""
    roots = found.outermost(IMAGES)
    splits = [
        it for it in found.holding_only(IMAGES) if it.parent in roots and splits_in([it.name])
    ]
    casts = [_cast(folder, found) for folder in roots + splits]
    validation = next(
        (c for c in casts if c.truths and "val" in splits_in(c.images.parts[-2:])), None
    )

    teachers = {folder for cast in casts for folder in cast.predictions}

    def merit(cast: Cast) -> tuple[int, ...]:
        is_training = bool(validation) and "tra" in splits_in(cast.images.parts[-2:])
        is_named_so = bool(PHOTOS.fullmatch(unsplit(cast.images).name))
        is_by_product = not teachers.isdisjoint(cast.images.parents)  # such as overlays
        return not is_by_product, len(cast.predictions), is_training, bool(cast.truths), is_named_so

    target = max(casts, key=merit, default=None)
    return target, validation if target and validation and not target.overlaps(validation) else None


def count_classes(folder: Path) -> int:
    """At least so many, going by some of its files. Their faults are for `segfuse check`."""
    arrays = list(files_by_name(folder, softmax_files.SUFFIXES).values())
    count = 0
    for file in spread(list(files_by_name(folder, [".png"]).values()), MAPS_READ):
        with suppress(SegfuseError), open_image(file) as mask:
            if (ids := np.asarray(mask)).ndim == 2:
                count = max(count, int(ids[ids < UNLABELLED].max(initial=0)) + 1)
    for file in arrays[:1]:
        with suppress(SegfuseError):
            first, _, last = softmax_files.load_maps(Path(file)).shape
            count = min((side for side in (first, last) if side >= count), default=count)
    return count


def _cast(images: Path, found: Survey) -> Cast:
    frames = find_frames(images, on_twins=lambda _: None)
    names = [frame.name for frame in spread(frames, NAMES_TRIED)]
    official = list(map(_cityscapes_files, names))
    any_kind = [_own_files(name) + _cityscapes_files(name) for name in names]

    def has_most(folder: Path, wanted: list[list[str]]) -> bool:
        """A few may be missing. `segfuse check` will name them."""
        start = f"{folder}/"
        present = sum(any(start + file in found.maps for file in files) for files in wanted)
        return 2 * present > len(wanted)

    splits = splits_in(images.parts)  # two splits may share their names
    fitting = [
        folder
        for folder, kinds in found.folders.items()
        if MAPS in kinds
        and has_most(folder, any_kind)
        and (not splits or splits_in(folder.parts[-2:]) <= splits)
        and not (images.is_relative_to(folder) or folder.is_relative_to(images))
    ]
    # Teachers' folders have such names too, so of several, only those beside the images count.
    named = [it for it in fitting if TRUTH.fullmatch(unsplit(it).name) or has_most(it, official)]
    truths = [it for it in named if is_beside(it, images) or not named[1:]]
    predictions = [it for it in fitting if it not in truths and it.name != INSTANCES]
    first = [frame.path for frame in frames[:FIRST_IMAGES]]
    return Cast(images, first, names[0].endswith(cityscapes.IMAGE), truths, predictions)


def _own_files(name: str) -> list[str]:
    return [name + suffix for suffix in (".png", ".PNG", *softmax_files.SUFFIXES)]


def _cityscapes_files(name: str) -> list[str]:
    stem = name.removesuffix(cityscapes.IMAGE) + cityscapes.TRUTH
    return [f"{stem}{kind}.png" for kind in (cityscapes.LABEL_IDS, cityscapes.TRAIN_IDS)]
