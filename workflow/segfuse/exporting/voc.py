"""Pascal VOC masks, which CVAT imports as "Segmentation mask 1.1"."""

import json
import re
from io import BytesIO
from zipfile import ZipFile, ZipInfo

from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.exporting.images import nearest_suffix
from segfuse.exporting.layout import File, Layout, text_file
from segfuse.storage.hashing import file_digest

LABEL_MAP, IMAGE_LIST = "labelmap.txt", "ImageSets/Segmentation/default.txt"
UNLISTABLE = re.compile(r"^[#\s]|\s$|[\r\n\ud800-\udfff]")
LONGEST_NAME = 56  # CVAT cuts a label's name at 64, and a number may follow


class Voc(Layout):
    def files_of(self, frame: Frame) -> list[File]:
        if UNLISTABLE.search(frame.name):
            raise SegfuseError(
                f"{str(frame.path)!r} cannot be listed in {IMAGE_LIST}, where a name is one line "
                "of UTF-8, with no # in front and no space at either end. Rename the image."
            )
        return [
            self.image(f"JPEGImages/{frame.name}{nearest_suffix(frame)}", frame),
            self.mask(_mask_name(frame), frame, self.colours),
        ]

    def summaries(self) -> list[File]:
        legend = self._legend().items()
        lines = [f"{name}:{','.join(map(str, colour))}::\n" for name, colour in legend]
        # CVAT exports in the colours of its task's labels, whatever the label map had.
        task_labels = [
            {"name": name, "color": f"#{colour.hex()}", "type": "any", "attributes": []}
            for name, colour in legend
        ]
        return [
            text_file(LABEL_MAP, "".join(lines)),
            text_file(IMAGE_LIST, "".join(f"{frame.name}\n" for frame in self.frames)),
            text_file("cvat-labels.json", json.dumps(task_labels, indent=2)),
            self._archive("masks.zip", [LABEL_MAP, IMAGE_LIST, *map(_mask_name, self.frames)]),
        ]

    def _legend(self) -> dict[str, bytes]:
        """Masks come back by colour, so a name that the format cannot hold is free to change."""
        legend = {"background": bytes(3)}  # what CVAT calls unlabelled
        for index, given in enumerate(self.classes):
            name = re.sub(r"^#|:", "_", " ".join(given.split()))[:LONGEST_NAME].strip()
            while not name or name in legend:
                name += f"_{index}"
            legend[name] = self.colours[index].tobytes()
        return legend

    def _archive(self, name: str, members: list[str]) -> File:
        def pack() -> bytes:
            with ZipFile(file := BytesIO(), "w") as archive:
                # A bare ZipInfo has no date, so the same content gives the same zip.
                for member in members:
                    archive.writestr(ZipInfo(member), (self.root / member).read_bytes())
            return file.getvalue()

        return File(name, lambda: [file_digest(self.root / member) for member in members], pack)


def _mask_name(frame: Frame) -> str:
    return f"SegmentationClass/{frame.name}.png"
