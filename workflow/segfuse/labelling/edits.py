"""Labels that the user has corrected. They are kept as they are, so they must go on fitting."""

import json
from collections.abc import Sequence
from pathlib import Path

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError, listed
from segfuse.storage.atomic import write_atomically
from segfuse.storage.hashing import digest
from segfuse.storage.outputs import WORK, Outputs


def note_classes(outputs: Outputs, folder: str, classes: Classes) -> None:
    """What the ids in the folder stand for, from now on."""
    write_atomically(_note(outputs, folder), json.dumps(classes).encode())


def refuse_moved_classes(outputs: Outputs, folder: str, classes: Classes) -> None:
    """A class may be renamed or appended, since all ids then keep their meaning."""
    note = _note(outputs, folder)
    former: Sequence[str] = json.loads(note.read_bytes()) if note.exists() else classes
    moved = [it for index, it in enumerate(former) if it in classes and classes.index(it) != index]
    labels = sorted(it for it in outputs.written_in(folder) if it.endswith(".png")) if moved else []
    if edited := [outputs.root / name for name in labels if outputs.is_edited(name)]:
        raise SegfuseError(
            f"you corrected {listed(edited, 3)} while the classes {listed(moved)} had other ids, "
            "so those pixels would now mean something else. Put the classes back in their order, "
            "or move the corrected files away."
        )


def _note(outputs: Outputs, folder: str) -> Path:
    return outputs.root / WORK / "classes-v1" / f"{digest(folder)}.json"
