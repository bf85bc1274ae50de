"""What every kind of teacher has."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from segfuse.data.classes import Classes, ClassList
from segfuse.networks.procedure import Procedure
from segfuse.settings import Settings

if TYPE_CHECKING:
    from segfuse.inference.model import Model


class GivenTeacher(Settings, ABC):
    """One that the user brings."""

    classes: ClassList | None = None
    """The teacher's classes, where they differ from the run's. A segfuse student and a transformers
    model know their own."""
    class_map: dict[str, str | None] = Field(default_factory=dict)
    """`{teacher's class: run's class}`. Classes of the same name need no entry. Any other must have
    one, `null` if it is to be dropped. Merged classes sum their probabilities."""

    @property
    def own_classes(self) -> Classes | None:
        """None if nothing tells them from the run's."""
        return self.classes

    @property
    @abstractmethod
    def inputs(self) -> list[Path]:
        """The user's files and folders that it reads."""


class GivenNetwork(GivenTeacher, Procedure):
    @property
    def procedure(self) -> Procedure:
        return self.over(Procedure())

    @abstractmethod
    def identity(self) -> object:
        """With the procedure, all that decides its output. Content, and never a path."""

    @abstractmethod
    def load(self, classes: Classes) -> Model: ...
