"""`factory:`, a Python function that returns a torch module."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError
from segfuse.settings import File, Settings, locate
from segfuse.storage.hashing import file_digest
from segfuse.storage.yaml_files import Text
from segfuse.teachers.kinds.common import GivenNetwork
from segfuse.teachers.sources import find_module, reachable_files

if TYPE_CHECKING:
    from segfuse.inference.model import Model

CONDA_REGISTRY = "~/.conda/environments.txt"  # where conda and mamba list their environments


class Function(Settings):
    folder: Path
    """Searched for the module before the installed packages are."""
    module: str
    name: str


def _function(typed: object) -> object:
    if isinstance(typed, dict):  # as the plan stores it
        return typed
    if not (match := re.fullmatch(r"(.+):(\w+)", str(typed))):
        raise SegfuseError("expected module:function, or file.py:function.")
    place, folder = match[1], (typed.folder if isinstance(typed, Text) else Path()).resolve()
    if place.endswith(".py"):
        file = folder / Path(place).expanduser()
        folder, place = file.parent, file.stem
    return Function(folder=folder, module=place, name=match[2])


def _environment(typed: object) -> Path:
    registry = Path(CONDA_REGISTRY).expanduser()
    known = [Path(line) for line in registry.read_text().splitlines()] if registry.exists() else []
    for folder in [locate(typed), *(each for each in known if each.name == typed)]:
        if (folder / "bin/python").is_file():
            return folder
    raise SegfuseError(
        f"'{typed}' is no conda environment, and no folder with bin/python. Create it first."
    )


def _each_value(function: Callable[[Any], Any], given: Any) -> Any:
    if isinstance(given, dict):
        return {str(key): _each_value(function, value) for key, value in given.items()}
    if isinstance(given, list):
        return [_each_value(function, value) for value in given]
    return function(given)


def _argument(given: object) -> object:
    """A number, a truth value, the full path of a file, or else text."""
    if not isinstance(given, Text):
        return given
    return str(locate(given)) if _is_file(given) else given.typed()


def _is_file(value: object) -> bool:
    return isinstance(value, str) and "." in value and len(value) < 256 and locate(value).is_file()


class FactorySettings(GivenNetwork):
    factory: Annotated[Function, BeforeValidator(_function)]
    """`module:function` or `file.py:function`, which returns a `torch.nn.Module`. The config's
    folder is searched first, and then the installed packages."""
    arguments: Annotated[
        dict[str, Any], BeforeValidator(lambda given: _each_value(_argument, given))
    ] = Field(default_factory=dict)
    """The function's keyword arguments. Unquoted numbers, `true`, `false` and `null` keep their
    type. The name of an existing file becomes its full path."""
    weights: File | None = None
    """A file to load into the module, under the [rules for
    checkpoints](teachers.md#checkpoints)."""
    depends_on: tuple[File, ...] = ()
    """A list of other files that the factory reads."""
    environment: Annotated[Path, BeforeValidator(_environment)] | None = None
    """A conda environment's name, or any folder with `bin/python`, to run the network in. It needs
    torch and NumPy, but not segfuse. The factory must then be a file of yours."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        self._sources()
        return self

    def _sources(self) -> list[Path]:
        folder, module = self.factory.folder, self.factory.module
        if source := find_module(module, [str(folder)]):
            return reachable_files(source, folder)
        if not self.environment and (source := find_module(module, sys.path)):
            return [source]
        where = "" if self.environment else " or among the installed packages"
        raise SegfuseError(
            f"there is no module '{module}' in {folder}{where}. "
            "Check the name, or write a file there whose function returns the network."
        )

    @property
    def inputs(self) -> list[Path]:
        return [file for file in (*self._sources(), self.weights, *self.depends_on) if file]

    def identity(self) -> object:
        arguments = _each_value(
            lambda value: file_digest(locate(value)) if _is_file(value) else value, self.arguments
        )
        return [file_digest(file) for file in self.inputs], self.factory.name, arguments

    def load(self, classes: Classes) -> Model:
        from segfuse.teachers.formats.factory import load

        recipe = str(self.factory.folder), self.factory.module, self.factory.name, self.arguments
        return load(recipe, self.weights, self.environment, self.procedure)
