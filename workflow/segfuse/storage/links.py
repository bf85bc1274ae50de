"""Outputs that are links where they would be copies."""

import json
from pathlib import Path

from segfuse.storage.atomic import write_atomically
from segfuse.storage.hashing import digest
from segfuse.storage.outputs import Outputs


class LinkingOutputs(Outputs):
    """A link's content is where it leads, so a change to its target is no edit of the link."""

    def copy(self, name: str, source: Path, key: str) -> None:
        self.refuse_edited(name)
        self.withdraw(name)
        write_atomically(self._record_path(name), json.dumps({digest(str(source)): key}).encode())
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            path.symlink_to(source)
        except OSError:  # some file systems have no links
            super().copy(name, source, key)

    def _digest(self, name: str) -> str:
        path = self.root / name
        return digest(str(path.readlink())) if path.is_symlink() else super()._digest(name)
