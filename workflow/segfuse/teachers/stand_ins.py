"""Frames for folders of predictions whose images are not at hand."""

from collections.abc import Collection
from dataclasses import dataclass

from segfuse.data.images import Frame
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.softmax_files import read_maps


class MaskFrame(Frame):
    @property
    def digest(self) -> str:
        """Not the file's: it must not matter which teacher lent that."""
        return self.name


@dataclass(unsafe_hash=True, slots=True)
class SoftmaxFrame(MaskFrame):
    teacher: FolderTeacher

    def _read_shape(self) -> tuple[int, int]:
        _, height, width = read_maps(
            self.path, len(self.teacher.class_map.own), self.teacher.form
        ).shape
        return height, width


def stand_in_frames(teachers: Collection[FolderTeacher]) -> list[Frame]:
    """One for each name that any teacher has, sized as a label map or the largest softmax map."""
    for teacher in teachers:
        teacher.refuse_empty()
    masks = {name: path for teacher in teachers for name, path in teacher.masks.items()}
    frames: list[Frame] = [MaskFrame(name, path) for name, path in masks.items()]
    for name in {name for teacher in teachers for name in teacher.maps} - masks.keys():
        maps = [SoftmaxFrame(name, each.maps[name], each) for each in teachers if name in each.maps]
        frames.append(max(maps, key=lambda frame: frame.shape))
    return sorted(frames, key=lambda frame: frame.name)
