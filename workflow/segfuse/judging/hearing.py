"""From teachers and images to a verdict."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.errors import SegfuseError
from segfuse.judging.features import Features
from segfuse.judging.sample import Part, draw_sample
from segfuse.judging.verdict import Verdict
from segfuse.judging.without_images import compare_sample
from segfuse.storage.hashing import digest
from segfuse.teachers.teacher import StoredPredictions, fingerprint

VERSION = 1  # raise it when the same predictions and features would give another verdict

log = logging.getLogger(__name__)


class Exhibit(NamedTuple):
    """A sample of the target images, or the calibration images with their truth."""

    frames: Sequence[Frame]
    teachers: Mapping[str, StoredPredictions]
    truth: LabelSource | None = None


class Hearing:
    def __init__(self, exhibits: Sequence[Exhibit], features: Features | None, seed: int):
        self.features, self.seed = features, seed
        contents = {
            name: [fingerprint(each.teachers[name], each.frames) for each in exhibits]
            for name in exhibits[0].teachers
        }
        # So that neither their names nor their order can change a rounding or break a tie.
        self.teachers = sorted(contents, key=contents.__getitem__)
        self.parts = [
            Part(frames, [teachers[name] for name in self.teachers], truth)
            for frames, teachers, truth in exhibits
        ]
        self.key = digest(
            VERSION,
            seed,
            features and features.identity,
            sorted(contents.values()),
            [teacher.softmax_scale for teacher in self.parts[0].teachers],
            [[truth.key(frame) for frame in frames] for frames, _, truth in exhibits if truth],
        )

    def decide(self) -> Verdict:
        sample = draw_sample(self.parts, self.seed)
        if not sample.known.size:
            raise SegfuseError(
                "the teachers label next to nothing: nearly all of their pixels are 255. "
                "Check their predictions, `classes` and `class_map`."
            )
        log.info("Weighing the teachers on %d images", len(sample.spots))
        if self.features:
            from segfuse.judging.with_images import judge_sample

            findings = judge_sample(sample, self.features)
        else:
            findings = compare_sample(sample)
        return Verdict(self.key, self.teachers, sample.labels, sample.support, findings)
