"""What mmsegmentation's `BaseSegDataset` reads."""

import json
from functools import cached_property
from statistics import mode

import numpy as np

from segfuse.data.images import Frame
from segfuse.exporting.images import nearest_suffix
from segfuse.exporting.layout import File, Layout, text_file

IMAGES, MASKS = "img_dir", "ann_dir"
PIPELINE = [
    {"type": "LoadImageFromFile"},
    {"type": "LoadAnnotations"},
    {"type": "RandomCrop", "crop_size": 512},
    {"type": "RandomFlip", "prob": 0.5},
    {"type": "PackSegInputs"},
]


class Mmseg(Layout):
    @cached_property
    def suffix(self) -> str:
        """A data set has only one, so it is that which leaves the fewest images to convert."""
        return mode(map(nearest_suffix, self.frames))

    def files_of(self, frame: Frame) -> list[File]:
        return [
            self.image(f"{IMAGES}/{frame.name}{self.suffix}", frame),
            self.mask(f"{MASKS}/{frame.name}.png", frame, np.arange(256, dtype=np.uint8)),
        ]

    def summaries(self) -> list[File]:
        palette = self.colours[: len(self.classes)].tolist()
        dataset = {
            "type": "BaseSegDataset",
            "data_root": str(self.root.resolve()),
            "data_prefix": {"img_path": IMAGES, "seg_map_path": MASKS},
            "img_suffix": self.suffix,
            "seg_map_suffix": ".png",
            "metainfo": {"classes": self.classes, "palette": palette},
            "pipeline": PIPELINE,
        }
        loader = {"batch_size": 2, "sampler": {"type": "InfiniteSampler"}, "dataset": dataset}
        config = json.dumps({"train_dataloader": loader}, indent=2)
        # mmengine fills in {{ variables }} before it parses, even within a name.
        return [text_file("dataset.json", config.replace("{{", r"{\u007b"))]
