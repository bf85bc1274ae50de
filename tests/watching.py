"""Watching runs from outside: what their networks really see, and the processes themselves."""

import os
import shutil
import subprocess
import time
from contextlib import suppress

from projects import BIN, ROOT


class Witness:
    """The other end of `nets.Counted`."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def notes(self, seed=0):
        file = self.folder / f"seen by {seed}"
        return file.read_text().split() if file.exists() else []

    def take_counts(self):
        """By seed, since the last call."""
        counts = {}
        for file in self.folder.glob("seen by *"):
            counts[int(file.name.split()[-1])] = len(file.read_text().split())
            file.unlink()
        return counts

    def shut(self):
        (self.folder / "shut").touch()

    def open(self):
        (self.folder / "shut").unlink(missing_ok=True)


def counted(project, **arguments):
    """A teacher's settings."""
    shutil.copy(ROOT / "tests/nets.py", project.folder)
    return {"factory": "nets:Counted", "arguments": arguments, "precision": "full", "batch": 1}


def start(project, *arguments, prefix=()):
    """A run in the background, in a session of its own. It prints to `printed` in the project."""
    with (project / "printed").open("a") as printed:
        return subprocess.Popen(
            [*prefix, BIN / "segfuse", "run", project.file, *arguments],
            cwd=project.folder,
            stdout=printed,
            stderr=printed,
            start_new_session=True,
        )


def wait_for(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)


def read_screen(screen):
    """All that a terminal was sent until it was closed, which Linux reports as an error."""
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    return shown.decode()


def label_files(project):
    """Hidden ones too."""
    folder = project.output / "labels"
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
