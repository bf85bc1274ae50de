"""Reading each of the user's files once before any job starts, to list all faults together."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from segfuse.config.students import LABELS, ROUNDS, STUDENT
from segfuse.data.folders import refuse_overlap
from segfuse.data.images import Frame
from segfuse.data.masks import MaskFolder, read_mask, require_files
from segfuse.errors import SegfuseError
from segfuse.labelling.writing import label_name
from segfuse.parallel import parallel_map
from segfuse.pipeline.run import Run
from segfuse.progress import with_progress
from segfuse.storage.hashing import digest, used_digests
from segfuse.storage.outputs import Outputs
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.kinds.predictions import PredictionsSettings

MOST_LISTED = 50  # per key of the config


class Inspection:
    """What has been found sound is remembered by content."""

    def __init__(self, run: Run):
        self.run, self._memo = run, run.work / "inspected-v1.bin"
        content = self._memo.read_bytes() if self._memo.exists() else b""
        self._known = np.frombuffer(content, np.uint64, len(content) // 8)
        self._sound = [np.empty(0, np.uint64)]
        self._faults: dict[str, set[str]] = {}

    def refuse_faults(self) -> None:
        self._inspect_output()
        for split, given in self.run.config.splits.items():
            if not given.scenes:
                self._inspect_split(split)
        self._refuse()

    def refuse_faulty_edits(self) -> None:
        """This reads every label file, as a fusion does, so it is for when one is due."""
        for run in self.run.rounds():
            for folder in run.label_folders:
                self._inspect_edits(run.outputs, folder)
        self._refuse()

    def _refuse(self) -> None:
        lines = []
        for key, faults in self._faults.items():
            lines += [f"{key}: {fault}" for fault in sorted(faults)[:MOST_LISTED]]
            if len(faults) > MOST_LISTED:
                lines.append(f"{key}: and {len(faults) - MOST_LISTED} more.")
        if lines:
            count = sum(map(len, self._faults.values()))
            heading = [f"there are {count} faults to put right first."] if count > 1 else []
            raise SegfuseError("\n  ".join(heading + lines))

    def findings(self) -> dict[Path, bytes]:
        """The files that spare the next run this work."""
        sound = np.concatenate(self._sound).tobytes()
        return {self._memo: sound, self.run.digest_memo: used_digests()}

    def _inspect_output(self) -> None:
        run, config = self.run, self.run.config
        folders = [LABELS, STUDENT, *(student.folder for student in config.trainees.values())]
        folders += [ROUNDS] if config.rounds > 1 else []
        with self._noted("output"):
            refuse_overlap([*(run.output / each for each in folders), run.cache], config.inputs)

    def _inspect_edits(self, outputs: Outputs, folder: str) -> None:
        for frame in self.run.frames("target"):
            if outputs.is_edited(name := label_name(frame, folder)):
                with self._noted("your corrections"):
                    read_mask(outputs.root / name, frame, self.run.classes)

    def _inspect_split(self, split: str) -> None:
        run, given, key = self.run, self.run.config.splits[split], f"{split}.images"
        frames: list[Frame] = []
        with self._noted(key):
            frames = run.frames(split, on_twins=partial(self._note, key))
        frames = self._each(key, frames, lambda frame: frame.digest, Frame.verify)
        if given.labels:
            with self._noted(f"{split}.labels"):
                masks = MaskFolder(given.labels, run.classes)
                self._inspect_masks(f"{split}.labels", masks, frames)
        for name, teacher in run.config.teachers.items():
            has_folder = isinstance(teacher, PredictionsSettings) and teacher.folder(split)
            if has_folder and split in run.splits_of(name):
                with self._noted(f"teachers.{name}"):
                    self._inspect_predictions(f"teachers.{name}", run.teacher(name, split), frames)

    def _inspect_masks(self, key: str, masks: MaskFolder, frames: list[Frame]) -> None:
        masks.refuse_empty()

        def identify(frame: Frame) -> str:
            require_files([frame], masks.files, masks.folder)
            return digest(masks.key(frame), frame.digest, masks.classes)

        self._each(key, frames, identify, masks.labels)

    def _inspect_predictions(self, key: str, teacher: object, frames: list[Frame]) -> None:
        assert isinstance(teacher, FolderTeacher)
        teacher.refuse_empty()

        def identify(frame: Frame) -> str:
            teacher.require([frame], softmax=False)
            return teacher.key(frame)

        self._each(key, frames, identify, teacher.verify)

    def _each(
        self,
        key: str,
        frames: Sequence[Frame],
        identify: Callable[[Frame], str],
        read: Callable[[Frame], object],
    ) -> list[Frame]:
        """Returns those without a fault."""
        ids = np.zeros(len(frames), np.uint64)  # 0 for a fault
        for index, frame in enumerate(frames):
            with self._noted(key):
                ids[index] = int(identify(frame)[:16], 16)

        def reads_well(index: int) -> bool:
            with self._noted(key):
                read(frames[index])
                return True
            return False

        new = np.flatnonzero((ids != 0) & ~np.isin(ids, self._known)).tolist()
        results = with_progress(parallel_map(reads_well, new), len(new), f"files of {key} read")
        ids[new] *= np.fromiter(results, bool)
        self._sound.append(ids[ids != 0])
        return [frame for frame, is_sound in zip(frames, ids, strict=True) if is_sound]

    @contextmanager
    def _noted(self, key: str) -> Iterator[None]:
        try:
            yield
        except (SegfuseError, OSError) as fault:
            self._note(key, fault)

    def _note(self, key: str, fault: Exception) -> None:
        """A fault may name a key of its own, and be met twice."""
        named, _, cause = str(fault).partition(": ")
        if not re.fullmatch(r"\w+\.(images|labels)", named):
            named, cause = key, str(fault).removeprefix(f"{key}: ")
        self._faults.setdefault(named, set()).add(cause)
