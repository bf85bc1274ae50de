"""How much the cache and the labels will grow, before any job starts."""

import shutil
from collections import Counter
from collections.abc import Mapping
from math import prod
from pathlib import Path

from rich.filesize import decimal

from segfuse.cache.claims import JUDGE
from segfuse.config.students import LABELS
from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.labelling.writing import label_name
from segfuse.needs import Need
from segfuse.pipeline.run import Run
from segfuse.teachers.folder import FolderTeacher

# Bytes per pixel, a little above what street scenes of 19 classes take.
LABEL_BYTES, SOFTMAX_BYTES = 0.03, 1.3
PATCH_BYTES = 320  # with the default backbone
ARRAY_BYTES = 3 * 4096  # a folder and two files, in blocks


def require_space(run: Run, writers: Mapping[str, bool]) -> int:
    """`writers` are those with work to do, and whether their weights and images exist yet."""
    cache = sum(
        _cache_bytes(run, name, split, is_ready)
        for name, is_ready in writers.items()
        if name != JUDGE
        for split in run.splits_of(name)
    )
    if JUDGE in writers:
        each = PATCH_BYTES * run.config.judge.patches + ARRAY_BYTES
        cache += each * images_to_describe(run, writers[JUDGE])
    needs: Counter[Path] = Counter()
    for folder, need in [(run.cache, cache), (run.output, _label_bytes(run))]:
        needs[_disk(folder)] += round(need)
    for disk, need in needs.items():
        if need > (free := shutil.disk_usage(disk).free):
            raise SegfuseError(
                f"this run needs about {decimal(need)} on {disk}, which has {decimal(free)} free. "
                "Make room (see `segfuse cache`), set `cache:` to another disk, or lower "
                "`softmax_scale:`."
            )
    return needs.total()


def _cache_bytes(run: Run, name: str, split: str, is_ready: bool) -> float:
    share = run.softmax_scale(name) ** 2

    def size(pixels: int, softmax_at_most: float) -> float:
        softmax = min(share * SOFTMAX_BYTES * pixels, softmax_at_most)
        return LABEL_BYTES * pixels + softmax + ARRAY_BYTES * (2 if softmax else 1)

    if not is_ready:
        return sum(size(prod(shape), float("inf")) for shape in run.shapes(split))
    predictions = run.predictions(name, split)
    teacher = predictions.teacher

    def limit(frame: Frame) -> float:
        if not isinstance(teacher, FolderTeacher):
            return float("inf")
        return (
            1.2 * Path(teacher.maps[frame.name]).stat().st_size if teacher.has_softmax(frame) else 0
        )

    return sum(size(prod(f.shape), limit(f)) for f in predictions.missing(run.frames(split)))


def images_to_describe(run: Run, is_ready: bool) -> int:
    if is_ready:
        return len(run.features().missing(run.described_frames()))
    images = run.image_count("target")
    return images if Need.FEATURES in run.config.needs else min(images, run.config.judge.images)


def _label_bytes(run: Run) -> float:
    if run.config.target.scenes:
        pixels = list(map(prod, run.shapes("target")))
    else:
        frames = run.frames("target")
        pixels = [
            prod(f.shape) for f in frames if not (run.output / label_name(f, LABELS)).exists()
        ]
    return (LABEL_BYTES * sum(pixels) + ARRAY_BYTES * len(pixels)) * len(run.config.label_folders)


def _disk(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.is_mount())
