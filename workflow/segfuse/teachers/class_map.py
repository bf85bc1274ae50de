"""From a teacher's own classes to those of the run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.names import find_name, match_keys, match_name


class ClassMap:
    """`targets[i]` is the run's id for the teacher's class i, or 255 if that is dropped."""

    def __init__(self, own: Classes, classes: Classes, renames: Mapping[str, str | None]):
        with blamed_on("class_map"):
            given = {
                name: None if target is None else match_name(target, classes, "class of the run")
                for name, target in match_keys(renames, own, "class of the teacher").items()
            }
            names = {name: given.get(name, find_name(name, classes)) for name in own}
            if strays := [name for name in own if names[name] is None and name not in given]:
                raise SegfuseError(
                    f"the run lacks the teacher's classes {listed(strays, 20)}. Map each to one "
                    "of the run's classes, or to null to drop it."
                )
        self.own = own
        renamed = [names[name] for name in own]  # a model may use a name twice
        self.targets = [classes.index(name) if name else UNLABELLED for name in renamed]
        self.has_class = tuple(label in self.targets for label in range(len(classes)))
        self.is_identity = self.targets == list(range(len(classes)))
        self._table = bytes(self.targets).ljust(256, bytes([UNLABELLED]))

    def rename(self, labels: Labels) -> Labels:
        if self.is_identity:
            return labels
        renamed = labels.tobytes().translate(self._table)  # several times NumPy's speed
        return np.frombuffer(renamed, np.uint8).reshape(labels.shape)

    def merge(self, probabilities: Any, into: Any) -> None:
        """Add the teacher's channels to the run's. Both are arrays, or both tensors."""
        for channel, target in zip(probabilities, self.targets, strict=True):
            if target != UNLABELLED:
                into[target] += channel
