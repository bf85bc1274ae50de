"""What the methods share in which a network labels the target's images for itself."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.images import Frame, shuffled
from segfuse.data.masks import encode_mask, read_mask
from segfuse.networks.procedure import Procedure
from segfuse.networks.segmenter import Segmenter
from segfuse.progress import with_progress
from segfuse.storage.atomic import write_atomically
from segfuse.storage.hashing import file_digest
from segfuse.training.agreement import softmax_maps
from segfuse.training.methods.settings import SelfTraining
from segfuse.training.methods.source_only import SourceOnly
from segfuse.training.team import Team


@dataclass(frozen=True)
class OwnLabels:
    folder: Path

    def file(self, frame: Frame) -> Path:
        return self.folder / f"{frame.digest}.png"

    def key(self, frame: Frame) -> str:
        return file_digest(self.file(frame))

    def labels(self, frame: Frame) -> Labels:
        return read_mask(self.file(frame), frame)


class SelfTaught(SourceOnly):
    recipe: SelfTraining

    @abstractmethod
    def label(
        self, frames: Sequence[Frame], number: int, segmenter: Segmenter, team: Team
    ) -> Iterator[Tensor]:
        """This process's share of the target's images, in this round."""

    def own_labels(self, number: int, segmenter: Segmenter, team: Team) -> OwnLabels:
        """They stay on disk, since a resumed run no longer has the network that made them."""
        labels = OwnLabels(self.course.folder / f"labels-{number + 1}")
        frames = shuffled(self.course.unlabelled, 0)
        is_resumed = self.step > self.rounds()[number].start
        if is_resumed and team.leaders(lambda: all(labels.file(f).exists() for f in frames)):
            return labels
        team.follow(list(segmenter.buffers()))  # on CPUs, each has batch statistics of its own
        own = frames[team.rank :: team.size]
        for frame, ids in zip(own, self.label(own, number, segmenter, team), strict=True):
            mask = encode_mask(ids.byte().cpu().numpy(), self.course.classes)
            write_atomically(labels.file(frame), mask)
        team.gather(None)  # waits for the others' files
        return labels

    def predict(self, frames: Sequence[Frame], segmenter: Segmenter) -> Iterator[Tensor]:
        procedure = Procedure(scales=self.recipe.label_scales, flip=True, average="probabilities")
        maps = (result.softmax for result in softmax_maps(segmenter, frames, procedure))
        return with_progress(maps, len(frames), "images predicted")


def confident(scores: Tensor, least: float) -> Tensor:
    """The class with the top score, where that is high enough."""
    top, ids = scores.max(0)
    return ids.where(top >= least, UNLABELLED)
