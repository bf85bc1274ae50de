"""Where a run's results come from: its config, its weights and its libraries."""

import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from segfuse import __version__
from segfuse.config.schema import Config
from segfuse.needs import Need
from segfuse.networks.hub import weight_files
from segfuse.pipeline.run import Run
from segfuse.storage.hashing import file_digest
from segfuse.teachers.network import NetworkTeacher
from segfuse.teachers.teacher import fingerprint

LIBRARIES = ("torch", "transformers", "numpy", "numba", "pillow", "zarr")
SECRET = re.compile(r"token|secret|passw|credential|auth|key$", re.IGNORECASE)
SECRET_URL = re.compile(r"://.*[@?]")


def config_text(config: Config) -> str:
    """A report gets passed around, so it hides secrets among a factory's arguments."""

    def shown(value: Any, are_arguments: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key: "(hidden)"
                if are_arguments and SECRET.search(key)
                else shown(item, are_arguments or key == "arguments")
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [shown(item, are_arguments) for item in value]
        if isinstance(value, str):
            return "(hidden)" if SECRET_URL.search(value) else _short(value, config)
        return value

    keys = shown(config.model_dump(mode="json"))
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None)


def versions() -> list[tuple[str, str]]:
    libraries = [(name, version(name)) for name in LIBRARIES]
    return [("segfuse", __version__), *libraries, ("Python", platform.python_version())]


def hashes(run: Run) -> Iterator[tuple[str, str, str]]:
    """The owner, the name and the hash of each file of weights or folder of predictions."""
    config = run.config
    for name in [*config.teachers, *config.trainees]:
        teacher = run.teacher(name, "target")
        if isinstance(teacher, NetworkTeacher):
            yield from _of_files(name, teacher.network.inputs)
        else:
            yield name, "(predictions)", fingerprint(teacher, run.frames("target"))
    for name, recipe in config.recipes.items():
        if not recipe.start and (weights := run.first_weights(recipe)):
            yield f"start of {name}", recipe.repository or weights.name, file_digest(weights)
    if Need.VERDICT in config.needs:
        yield from _of_files("the judge", [run.features().backbone])


def _of_files(owner: str, paths: list[Path]) -> Iterator[tuple[str, str, str]]:
    for path in paths:
        for file in weight_files(path) if path.is_dir() else [path]:
            yield owner, file.name, file_digest(file)


def _short(text: str, config: Config) -> str:
    """A path from the project's folder or from the home folder."""
    for start, name in (config.output.parent, "."), (Path.home(), "~"):
        if text.startswith("/") and Path(text).is_relative_to(start):
            return str(name / Path(text).relative_to(start))
    return text
