"""The files that a factory's result depends on, as far as its source shows them."""

import ast
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from segfuse.errors import SegfuseError
from segfuse.networks.hub import FILE_SUFFIXES


def find_module(name: str, places: Sequence[str]) -> Path | None:
    """Without importing anything."""
    origin = None
    for part in name.split("."):
        if not (spec := PathFinder.find_spec(part, places)):
            return None
        places, origin = [f"{place}/{part}" for place in places], spec.origin
    return Path(origin) if origin else None


def reachable_files(source: Path, folder: Path) -> list[Path]:
    """The source, the modules of `folder` that it imports, and the weights that those name."""
    files = [source]
    for file in files:  # which grows on the way
        if file.suffix == ".py":
            files += [each for each in dict.fromkeys(_mentioned(file, folder)) if each not in files]
    return files


def _mentioned(file: Path, folder: Path) -> Iterator[Path]:
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except SyntaxError as error:
        raise SegfuseError(f"{file} is not valid Python: {error}. Correct it.") from None
    for node in nodes:
        modules, place = [], folder
        match node:
            case ast.Import(names):
                modules = [alias.name for alias in names]
            case ast.ImportFrom(module, names, level):
                place = file.parents[level - 1] if level else folder
                prefix = f"{module}." if module else ""
                modules = [module or "", *(prefix + alias.name for alias in names)]
            case ast.Constant(str(text)) if text.endswith(FILE_SUFFIXES) and len(text) < 256:
                yield from filter(Path.is_file, (start / text for start in (folder, file.parent)))
        yield from filter(None, (find_module(name, [str(place)]) for name in modules if name))
