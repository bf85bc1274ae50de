"""Writing to the output folder without ever replacing what the user put or edited there."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Enum, auto
from pathlib import Path

from segfuse.errors import SegfuseError, listed
from segfuse.storage.atomic import write_atomically
from segfuse.storage.hashing import bytes_digest

WORK = ".segfuse"

log = logging.getLogger(__name__)


class State(Enum):
    CURRENT, EDITED, DUE = auto(), auto(), auto()


def count_states(states: Iterable[tuple[str, State]]) -> tuple[int, int]:
    """How many files were due, and how many current. It tells the user of the edited ones."""
    names = defaultdict(list)
    for name, state in states:
        names[state].append(name)
    if edited := names[State.EDITED]:
        log.warning("Kept your edits to %s. Delete a file to have it made anew.", listed(edited))
    return len(names[State.DUE]), len(names[State.CURRENT])


class Outputs:
    """Files under `root`, by relative path.

    Each has a record of the content that segfuse gave it, and of the key of what that was made
    from. A file without a record is foreign, and one that differs from its record is edited.
    """

    def __init__(self, root: Path):
        self.root = root
        self._records = root / WORK / "written-v1"

    def is_current(self, name: str, key: str) -> bool:
        return self.state(name, key) is State.CURRENT

    def state(self, name: str, key: str) -> State:
        if not (found := self._digest(name)):
            return State.DUE
        if found not in (record := self._record(name)):
            return State.EDITED
        return State.CURRENT if record[found] == key else State.DUE

    def renew(self, name: str, key: str, make: Callable[[], bytes | Path]) -> State:
        """If the file is due, it gets that content or that file's. Returns the state it had."""
        if (state := self.state(name, key)) is State.DUE:
            if isinstance(content := make(), Path):
                self.copy(name, content, key)
            else:
                self.write(name, content, key)
        return state

    def is_edited(self, name: str) -> bool:
        return self.state(name, "") is State.EDITED

    def refuse_foreign(self, names: Iterable[str]) -> None:
        # In this order: a twin of this job writes the record first, and the file after it.
        foreign = [
            self.root / name
            for name in names
            if (self.root / name).exists() and not self._record_path(name).exists()
        ]
        if foreign:
            raise SegfuseError(
                f"segfuse has no record of writing {listed(foreign, 3)}, and overwrites only its "
                "own files. Move them away, or choose another output folder."
            )

    def refuse_edited(self, name: str) -> None:
        self.refuse_foreign([name])
        if self.is_edited(name):
            raise SegfuseError(
                f"{self.root / name} has been edited, and this run would replace it. "
                "Move it away or delete it, then run again."
            )

    def write(self, name: str, content: bytes, key: str = "") -> None:
        old, new = self._digest(name), bytes_digest(content)
        if old != new:
            self.refuse_edited(name)
        # The record goes first and keeps the old content, so a crash cannot look like an edit.
        record = {old: self._record(name).get(old, ""), new: key} if old else {new: key}
        write_atomically(self._record_path(name), json.dumps(record).encode())
        if old != new:
            write_atomically(self.root / name, content)

    def copy(self, name: str, source: Path, key: str) -> None:
        self.write(name, source.read_bytes(), key)

    def withdraw(self, name: str) -> None:
        """Delete a file that is no longer a result, unless it is the user's."""
        if not self.is_edited(name):
            (self.root / name).unlink(missing_ok=True)
            self._record_path(name).unlink(missing_ok=True)

    def withdraw_others(self, folder: str, wanted: Iterable[str]) -> None:
        for name in self.written_in(folder).difference(wanted):
            self.withdraw(name)

    def written_in(self, folder: str) -> set[str]:
        start = len(str(self._records)) + 1
        return {
            f"{parent}/{file}"[start:].removesuffix(".json")
            for parent, _, files in os.walk(self._records / folder)
            for file in files
            if file.endswith(".json")
        }

    def _record_path(self, name: str) -> Path:
        return self._records / f"{name}.json"

    def _record(self, name: str) -> dict[str, str]:
        path = self._record_path(name)
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def _digest(self, name: str) -> str:
        path = self.root / name
        return bytes_digest(path.read_bytes()) if path.exists() else ""
