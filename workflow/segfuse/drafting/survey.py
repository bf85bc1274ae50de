"""Sorting what is in some folders into images, label maps and networks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from segfuse.data import cityscapes, images, rendered
from segfuse.errors import SegfuseError
from segfuse.networks.card import checkpoint_in, read_card
from segfuse.networks.hub import FILE_SUFFIXES, weight_files
from segfuse.storage.outputs import WORK
from segfuse.teachers import softmax_files

DEEPEST, FILES_PER_FOLDER = 8, 5
MOST_IDS = 64  # in one label map. A grey photograph has more shades
IMAGES, MAPS = "images", "maps"
CLASS_COLOURS = {(0, 0, 0), *(colour for _, colour in cityscapes.CLASSES.values())}


@dataclass
class Survey:
    folders: dict[Path, set[str]] = field(default_factory=dict)
    """What each holds, its subfolders included. A folder comes before those."""
    networks: list[Path] = field(default_factory=list)

    def holding_only(self, kind: str) -> list[Path]:
        return [folder for folder, kinds in self.folders.items() if kinds == {kind}]

    def outermost(self, kind: str) -> list[Path]:
        pure = dict.fromkeys(self.holding_only(kind))
        return [folder for folder in pure if folder.parent not in pure]

    def visit(self, path: Path, above: Sequence[Path] = ()) -> set[str]:
        if path.is_file() or _is_network(path):
            self.networks += [path] if path not in self.networks else []
            return set()
        is_foreign = any((path / sign).exists() for sign in (WORK, "pyvenv.cfg")) and above
        if is_foreign or len(above) > DEEPEST or path.resolve() in above:
            return set()
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        pictures = [it for it in entries if it.suffix.lower() in images.SUFFIXES]
        arrays = [it for it in entries if it.suffix.lower() in softmax_files.SUFFIXES]
        kinds = self.folders[path] = _kinds(spread(pictures, FILES_PER_FOLDER))
        kinds |= {MAPS} if arrays and not pictures else set()
        for entry in entries:
            if entry.suffix.lower() in FILE_SUFFIXES or entry.is_dir():
                kinds |= self.visit(entry, [*above, path.resolve()])
        return kinds


def survey(paths: Iterable[Path]) -> Survey:
    found = Survey()
    for path in paths:
        if not path.exists():
            raise SegfuseError(f"there is no {path}. Check the path.")
        found.visit(path.absolute())
    return found


def spread[Item](items: Sequence[Item], count: int) -> Sequence[Item]:
    return items[:: len(items) // count + 1]


def _is_network(folder: Path) -> bool:
    is_student = checkpoint_in(folder).is_file() and read_card(checkpoint_in(folder))
    return bool(is_student or ((folder / "config.json").exists() and weight_files(folder)))


def _kinds(files: Sequence[Path]) -> set[str]:
    """By a majority, since a dark photograph may pass for a label map."""
    maps = sum(map(_is_label_map, files))
    return {MAPS if 2 * maps > len(files) else IMAGES} if files else set()


def _is_label_map(file: Path) -> bool:
    if cityscapes.TRUTH in file.name or file.suffix.lower() != ".png":
        return cityscapes.TRUTH in file.name
    with images.open_image(file) as picture:
        if rendered.is_synthia(picture) or picture.mode == "P":
            return True
        colours = picture.convert("RGB").getcolors(MOST_IDS)
        is_grey = len(picture.getbands()) == 1
    return bool(colours and (is_grey or {colour for _, colour in colours} <= CLASS_COLOURS))
