"""The layout of Cityscapes, as cityscapesscripts reads it."""

import json
import re
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np

from segfuse.arrays import Labels
from segfuse.data import cityscapes
from segfuse.data.cityscapes import IMAGE, LABEL_IDS, TRAIN_IDS, TRUTH
from segfuse.data.images import Frame
from segfuse.exporting.layout import File, Layout, text_file
from segfuse.storage.hashing import digest

OFFICIAL_NAME = re.compile(r"[a-z-]+_\d{6}_\d{6}")
SPLITS, EVALUATED_SPLIT = ("train", "train_extra", "val", "test"), "val"


class GtFine(Layout):
    @cached_property
    def tables(self) -> dict[str, Labels]:
        label_ids = np.zeros(256, np.uint8)
        label_ids[: len(self.classes)] = cityscapes.label_ids(self.classes, "Use mmseg or voc.")
        train_ids = cityscapes.id_table(LABEL_IDS, tuple(cityscapes.CLASSES))[label_ids]
        # The evaluation insists on instanceIds, where a bare labelId is a region without instances.
        return {LABEL_IDS: label_ids, TRAIN_IDS: train_ids, "instanceIds": label_ids}

    def files_of(self, frame: Frame) -> list[File]:
        place = _place(frame)
        masks = [
            self.mask(f"gtFine/{place}{TRUTH}{kind}.png", frame, table)
            for kind, table in self.tables.items()
        ]
        return [self.image(f"leftImg8bit/{place}{IMAGE}.png", frame), *masks]

    def summaries(self) -> list[File]:
        places = {frame.name: _place(frame) for frame in self.frames}
        return [text_file("names.json", json.dumps(places, indent=2))]


def _place(frame: Frame) -> str:
    """`split/city/city_sequence_frame`, which does not depend on the other images."""
    given = PurePosixPath(frame.name)
    name = given.name.removesuffix(IMAGE)
    if not OFFICIAL_NAME.fullmatch(name):
        number = int(digest(frame.name), 16) % 10**6  # tells apart names that give the same parts
        name = f"{_part(given.parent.name or 'images')}_{_part(name)}_{number:06}"
    split = frame.path.parent.parent.name
    return f"{split if split in SPLITS else EVALUATED_SPLIT}/{name.partition('_')[0]}/{name}"


def _part(text: str) -> str:
    """The scripts split a name at underscores and dots, and use it as a pattern."""
    return re.sub(r"[\W_]+", "-", text)[:32]
