"""The text of a first config, and the guesses in it that the user must look at."""

import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from segfuse import config
from segfuse.config.labelling import RESERVED_NAMES
from segfuse.data.classes import BUILT_IN, Classes
from segfuse.drafting.folder_names import PERHAPS_TRUTH, TRUTH, is_beside, unsplit
from segfuse.drafting.roles import Cast, cast_roles, count_classes
from segfuse.drafting.survey import IMAGES, MAPS, Survey, are_label_maps
from segfuse.networks.card import checkpoint_in, read_card
from segfuse.storage.outputs import WORK
from segfuse.teachers.formats import transformers_folder

SCHEMA_FILE = Path(config.__file__).with_name("schema.json")
CITYSCAPES = BUILT_IN["cityscapes"]
HEADING = f"""\
# yaml-language-server: $schema={SCHEMA_FILE.as_uri()}
# Relative paths start at this file's folder. `segfuse check` tries it all out."""
EXAMPLES = """\
  # older: {predictions: preds/older, classes: cityscapes, class_map: {wall: building}}
  # mine: {model: mine.onnx, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  # cbst: {checkpoint: weights/cbst.pth, network: crst}"""
NETWORK_TO_CHOOSE = "network: crst  # which one it is for"
ENDING = """
fusion:
  method: channel  # channel | weighted | pixel | mean. weighted is slower, and often better
  policy: auto  # auto | certainty | agreement | a teacher | {class: teacher} | a file

student:  # write `student: null` for labels and a report only
  network: deeplabv3plus-mobilenetv2  # or dinov2: more accurate, and slower per image
"""


class Draft:
    """For a file in `home`."""

    def __init__(self, found: Survey, home: Path, classes: Classes | None):
        self.found, self.home, self.doubts = found, home, list[str]()
        self.target, self.validation = cast_roles(found)
        self.folders = self.target.predictions if self.target else []
        body = list(self._lines(classes or self._guess_classes()))
        doubts = [f"# To do: {doubt}" for doubt in self.doubts]
        self.text = "\n".join([HEADING, *doubts, "", *body])

    def _lines(self, classes: Classes) -> Iterator[str]:
        is_taken = any(self.home.glob("results/*")) and not (self.home / "results" / WORK).exists()
        yield f"output: {'segfuse-results' if is_taken else 'results'}"
        yield f"classes: {_classes(classes)}  # a built-in set, or names in the order of their ids"
        yield "\ntarget:  # the images to label. Subfolders count"
        if self.target:
            yield from self._split(self.target, "scores the result, and never steers it")
        else:
            self.doubts.append("No folder holds only images. Give yours as `target.images`.")
            yield "  images: images"
        if self.validation:
            yield "\nvalidation:  # where the student is scored"
            yield from self._split(self.validation, "their ground truth")
        yield "\nteachers:"
        yield from self._teachers()
        yield ENDING
        self.doubts += self._leftovers()

    def _split(self, cast: Cast, purpose: str) -> Iterator[str]:
        yield f"  images: {self._path(cast.images)}"
        if maps := [it for it, is_map in are_label_maps(cast.first_images).items() if is_map]:
            self.doubts.append(f"Is {self._path(maps[0])} a label map? It would count as an image.")
        if cast.truths[1:] or not all(is_beside(it, cast.images) for it in cast.truths):
            self.doubts.append(f"Is {self._path(cast.truths[0])} really the ground truth?")
        for place, folder in enumerate(cast.truths or [self.home / "labels"]):
            sign = "# " if place or not cast.truths else ""
            yield f"  {sign}labels: {self._path(folder)}  # {purpose}"

    def _teachers(self) -> Iterator[str]:
        paths = [*self.folders, *self.found.networks]
        if not paths:
            self.doubts.append("There are no networks or predictions. Add your teachers.")
        for name, path in zip(_distinct_names(paths), paths, strict=True):
            lines = list(self._folder(path) if path in self.folders else self._network(path))
            sign = "# " if NETWORK_TO_CHOOSE in lines else ""
            yield f"  {sign}{_quoted(name)}:"
            yield from (f"  {sign}  {line}" for line in lines)
        yield EXAMPLES

    def _folder(self, folder: Path) -> Iterator[str]:
        yield f"predictions: {self._path(folder)}"
        others = self.validation.predictions if self.validation else []
        if twin := next((other for other in others if unsplit(other) == unsplit(folder)), None):
            yield f"validation_predictions: {self._path(twin)}"
        if TRUTH.fullmatch(name := unsplit(folder).name) or PERHAPS_TRUTH.search(name):
            self.doubts.append(f"Is {self._path(folder)} ground truth? Then it is no teacher.")

    def _network(self, path: Path) -> Iterator[str]:
        shown = self._path(path)
        if _card_classes(path):
            yield f"checkpoint: {shown}"
        elif path.is_dir():
            yield f"model: {shown}"
        elif path.suffix.lower() in (".onnx", ".pt2") or _is_torchscript(path):
            self.doubts.append(f"Does {shown} expect a `mean` and `std`? If so, set them.")
            yield f"model: {shown}  # it gets RGB from 0 to 1, less `mean`, over `std`"
            yield from ("# mean: [0.485, 0.456, 0.406]", "# std: [0.229, 0.224, 0.225]")
        else:
            self.doubts.append(f"{shown} is commented out: give its `network`, or a `factory`.")
            yield from (f"checkpoint: {shown}", NETWORK_TO_CHOOSE)

    def _guess_classes(self) -> Classes:
        for path in self.found.networks:
            if own := _card_classes(path) or (path.is_dir() and transformers_folder.classes(path)):
                return own
        if self.target and self.target.is_cityscapes:
            return CITYSCAPES
        truths = self.target.truths[:1] if self.target else []
        counts = [count_classes(folder) for folder in [*truths, *self.folders]]
        most = max(counts, default=0) or len(CITYSCAPES)
        self.doubts.append(f"`classes` is a guess: there seem to be {most}. Give their names.")
        if most == 1:
            self.doubts.append("255 means unlabelled. Masks of 0 and 255 must become 0 and 1.")
        if truths and counts[0] < most:
            self.doubts.append(
                f"The ground truth shows only {counts[0]} classes. If the teachers have others, "
                "give each its `classes` and a `class_map`."
            )
        return CITYSCAPES if most == len(CITYSCAPES) else tuple(map(str, range(most)))

    def _leftovers(self) -> Iterator[str]:
        casts = [cast for cast in (self.target, self.validation) if cast]
        used = [it for cast in casts for it in (cast.images, *cast.truths, *cast.predictions)]
        named = list(map(unsplit, used))  # another split of a used folder is no surprise
        for kind in (IMAGES, MAPS):
            for folder in self.found.holding_only(kind):
                if not any(it.is_relative_to(folder) or folder.is_relative_to(it) for it in used):
                    used.append(folder)
                    if unsplit(folder) not in named:
                        yield f"{self._path(folder)} is left out: {_why(folder, kind)}"

    def _path(self, path: Path) -> str:
        relative = os.path.relpath(path, self.home.resolve())
        return _quoted(str(path) if relative.startswith("../../") else relative)


def _why(folder: Path, kind: str) -> str:
    if kind == MAPS:
        return "most images have no file of their name in it, or it is of another split."
    if TRUTH.fullmatch(unsplit(folder).name):
        return "label maps must be grey or palette PNG files of class ids."
    return "are those the images to label?"


def _distinct_names(paths: Sequence[Path]) -> Iterator[str]:
    """Those of `cbst/pred` and `dacs/pred` are cbst and dacs."""
    owns = [unsplit(path) if path.is_dir() else path.with_suffix("") for path in paths]
    uses, taken = Counter(own.name for own in owns), {*RESERVED_NAMES}
    for own in owns:
        stem = (own.name if uses[own.name] == 1 else own.parent.name) or "teacher"
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        yield (name := next(name for name in names if name.casefold() not in taken))
        taken.add(name.casefold())


def _card_classes(path: Path) -> Classes | None:
    card = read_card(checkpoint_in(path)) if checkpoint_in(path).is_file() else None
    return card.classes if card else None


def _is_torchscript(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


def _classes(classes: Classes) -> str:
    short = {names: name for name, names in BUILT_IN.items()}
    short[tuple(map(str, range(len(classes))))] = str(len(classes))
    return short.get(classes) or f"[{', '.join(map(_quoted, classes))}]"


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[\w./][\w./-]*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())
