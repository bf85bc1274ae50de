"""Label maps as PNG files."""

import zlib
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data import cityscapes, rendered
from segfuse.data.classes import Classes, palette
from segfuse.data.colours import ids_by_colour, is_picture, painted
from segfuse.data.folders import files_by_name
from segfuse.data.images import Frame, decode_png, encode_image, open_image, raw_mode
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.storage.hashing import digest, file_digest


class LabelSource(Protocol):
    """Anything that has a label map for a frame: ground truth, a teacher, fused labels."""

    def key(self, frame: Frame) -> str:
        """Changes whenever the labels may have changed."""

    def labels(self, frame: Frame) -> Labels: ...


class MaskFolder:
    """One PNG of class ids per frame, under the frame's name or as Cityscapes names it."""

    def __init__(self, folder: Path, classes: Classes):
        self.folder = folder
        self.classes = classes
        self.files: dict[str, str] = {}
        self._id_tables: dict[str, Labels] = {}
        tables = {}
        found = files_by_name(folder, [".png"])
        for name, path in found.items():
            stem, is_cityscapes, kind = name.rpartition(cityscapes.TRUTH)
            image = stem + cityscapes.IMAGE
            if not is_cityscapes:
                original = name.removesuffix(f"_{cityscapes.TRAIN_IDS}")
                if original == name or original not in found:  # else it is another tool's copy
                    self.files[name] = path
            elif kind in (cityscapes.LABEL_IDS, cityscapes.TRAIN_IDS) and image not in self.files:
                if kind not in tables:
                    with blamed_on(path):
                        tables[kind] = cityscapes.id_table(kind, classes)
                self.files[image], self._id_tables[image] = path, tables[kind]

    def refuse_empty(self) -> None:
        if not self.files:
            raise SegfuseError(f"{self.folder} holds no .png files. Check the path.")

    def labelled(self, frames: Sequence[Frame]) -> list[Frame]:
        """Those that have a file here. No file may be left over."""
        self.refuse_empty()
        if strays := sorted(self.files.keys() - {frame.name for frame in frames}):
            raise SegfuseError(
                f"there is no image for {listed(self.files[name] for name in strays)}. "
                "Each file needs the name of its image, in the same subfolder."
            )
        return [frame for frame in frames if frame.name in self.files]

    def key(self, frame: Frame) -> str:
        table = self._id_tables.get(frame.name)
        content = file_digest(self.files[frame.name])
        return content if table is None else digest(content, table.tobytes().hex())

    def labels(self, frame: Frame) -> Labels:
        path, table = Path(self.files[frame.name]), self._id_tables.get(frame.name)
        if table is not None:
            return table[read_mask(path, frame)]
        with open_image(path) as mask, blamed_on(path):
            if rendered.is_gta5(mask, self.classes):
                return rendered.read_gta5(mask, frame.shape, self.classes)
            is_synthia = rendered.is_synthia(mask)
            ids = (
                rendered.read_synthia(mask, self.classes)
                if is_synthia
                else _ids(mask, self.classes)
            )
        return _checked(ids, path, frame, len(self.classes))


def require_files(frames: Iterable[Frame], present: Container[str], folder: Path) -> None:
    if missing := [f"{frame.name}.png" for frame in frames if frame.name not in present]:
        raise SegfuseError(
            f"{folder} lacks {listed(missing)}. Each image needs a file with its own name, "
            "in the same subfolder."
        )


def read_mask(path: Path | str, frame: Frame, classes: Classes | None = None) -> Labels:
    """Without classes, any id will do."""
    with open_image(path) as image, blamed_on(path):
        ids = _ids(image, classes) if classes else _values(image)
    return _checked(ids, path, frame, len(classes) if classes else UNLABELLED)


def _ids(mask: Image.Image, classes: Classes) -> NDArray[Any]:
    return ids_by_colour(mask, classes) if is_picture(mask, classes) else _values(mask)


def _values(mask: Image.Image) -> NDArray[Any]:
    """libpng is twice as fast as Pillow, but acts on palettes, transparency and profiles."""
    is_plain = mask.format == "PNG" and raw_mode(mask) == "L" and not mask.info
    return decode_png(mask) if is_plain else np.asarray(mask)


def _checked(ids: NDArray[Any], path: Path | str, frame: Frame, classes: int) -> Labels:
    if ids.ndim != 2:
        raise SegfuseError(
            f"{path} has colour channels, not class ids. Save it as a grey or palette PNG."
        )
    if ids.shape != frame.shape:
        raise SegfuseError(
            f"{path} is {ids.shape[1]}x{ids.shape[0]}, but {frame.path} is "
            f"{frame.shape[1]}x{frame.shape[0]}. Label maps must have the size of their image."
        )
    if ids.max() >= classes and (strays := ids[(ids >= classes) & (ids != UNLABELLED)]).size:
        advice = cityscapes.advice_on(strays) or "Check `classes`."
        raise SegfuseError(
            f"{path} holds the ids {listed(np.unique(strays))}, but the {classes} classes have the "
            f"ids 0 to {classes - 1}, and {UNLABELLED} is unlabelled. {advice}"
        )
    return ids.astype(np.uint8, copy=False)


def encode_mask(labels: Labels, classes: Classes) -> bytes:
    return encode_image(painted(labels, palette(classes)), compress_type=zlib.Z_RLE)
