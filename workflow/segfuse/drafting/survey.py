"""Sorting what is in some folders into images, label maps and networks."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segfuse.data import cityscapes, images, rendered
from segfuse.errors import SegfuseError
from segfuse.networks.card import checkpoint_in, read_card
from segfuse.networks.hub import FILE_SUFFIXES, weight_files
from segfuse.storage.outputs import WORK
from segfuse.teachers import softmax_files

DEEPEST, FILES_PER_FOLDER = 8, 5
MOST_IDS = 64  # in one label map. A grey photograph has more shades
IMAGES, MAPS = "images", "maps"
CLASS_COLOURS = {colour for _, colour in cityscapes.CLASSES.values()}


@dataclass
class Survey:
    folders: dict[Path, set[str]] = field(default_factory=dict)
    """What each holds, its subfolders included. A folder comes before those."""
    maps: set[str] = field(default_factory=set)
    """The paths of all label maps and arrays."""
    networks: list[Path] = field(default_factory=list)

    def holding_only(self, kind: str) -> list[Path]:
        return [folder for folder, kinds in self.folders.items() if kinds == {kind}]

    def outermost(self, kind: str) -> list[Path]:
        pure = dict.fromkeys(self.holding_only(kind))
        return [folder for folder in pure if folder.parent not in pure]

    def visit(self, path: Path, above: Sequence[Path] = ()) -> set[str]:
        if _is_network(path):
            self.networks += [path] if path not in self.networks else []
            return set()
        is_foreign = any((path / sign).exists() for sign in (WORK, "pyvenv.cfg")) and above
        if is_foreign or not path.is_dir() or len(above) > DEEPEST or path.resolve() in above:
            return set()
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        pictures = [it for it in entries if it.suffix.lower() in images.SUFFIXES]
        arrays = [it for it in entries if it.suffix.lower() in softmax_files.SUFFIXES]
        kinds = self.folders[path] = _kinds(spread(pictures, FILES_PER_FOLDER))
        kinds |= {MAPS} if arrays and not pictures else set()
        self.maps.update(map(str, pictures + arrays if MAPS in kinds else []))
        for entry in entries:
            if entry.suffix.lower() in FILE_SUFFIXES or entry.is_dir():
                with suppress(PermissionError):
                    kinds |= self.visit(entry, [*above, path.resolve()])
        return kinds


def survey(paths: Iterable[Path]) -> Survey:
    found = Survey()
    for path in paths:
        if not path.exists():
            raise SegfuseError(f"there is no {path}. Check the path.")
        if path.is_file() and not _is_network(path):
            raise SegfuseError(f"{path} is no file of weights. Give its folder.")
        found.visit(path.absolute())
    return found


def spread[Item](items: Sequence[Item], count: int) -> Sequence[Item]:
    return items[:: len(items) // count + 1]


def are_label_maps(files: Iterable[Path]) -> dict[Path, bool]:
    answers = {}
    for file in files:
        with suppress(SegfuseError):  # `segfuse check` will name it, if it matters
            answers[file] = _is_label_map(file)
    return answers


def _is_network(path: Path) -> bool:
    if not path.is_dir():
        return path.is_file() and path.suffix.lower() in FILE_SUFFIXES
    is_student = checkpoint_in(path).is_file() and read_card(checkpoint_in(path))
    return bool(is_student or ((path / "config.json").exists() and weight_files(path)))


def _kinds(files: Sequence[Path]) -> set[str]:
    """By a majority, since a dark photograph may pass for a label map."""
    votes = are_label_maps(files).values()
    return {MAPS if 2 * sum(votes) > len(votes) else IMAGES} if votes else set()


def _is_label_map(file: Path) -> bool:
    if cityscapes.TRUTH in file.name or file.suffix.lower() != ".png":
        return cityscapes.TRUTH in file.name
    with images.open_image(file) as picture:
        if rendered.is_synthia(picture) or picture.mode == "P":
            return True
        colours: Any = picture.convert("RGB").getcolors(MOST_IDS)
    return bool(colours) and all(it in CLASS_COLOURS or len({*it}) == 1 for _, it in colours)
