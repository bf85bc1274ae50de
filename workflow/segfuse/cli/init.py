"""`segfuse init`: a first config."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from segfuse.data.classes import parse_classes
from segfuse.drafting.draft import Draft
from segfuse.drafting.survey import survey
from segfuse.errors import SegfuseError, blamed_on


def write_config(paths: Sequence[Path], file: Path, class_set: str | None) -> None:
    if file.exists():
        raise SegfuseError(f"{file} exists. Move it away, or give another name with -o.")
    with blamed_on("--classes"):
        classes = parse_classes(class_set) if class_set else None
    draft = Draft(survey(paths), file.parent, classes)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as opened:
        opened.write(draft.text)
    print(f"Wrote {file}. See that each folder in it has the right role.")
    print(*(f"  {doubt}\n" for doubt in draft.doubts), sep="", end="")
    print(f"Next: segfuse check {shlex.quote(str(file))}")
