"""Receipts: the only files that Snakemake knows of.

Snakemake deletes a job's outputs before it runs, which would cost the cache and the user's edits.
So a job declares just a receipt, which lists the files that it left behind.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from segfuse.storage.atomic import write_atomically


def write_receipt(receipt: Path, files: Iterable[Path], root: Path) -> None:
    """Paths are relative to `root`, so that a copy of a project speaks of its own files."""
    stamps = {os.path.relpath(file, root): _stamp(str(file)) for file in files}
    write_atomically(receipt, json.dumps(stamps).encode())


def is_untrue(receipt: Path, root: Path) -> bool:
    """A job whose files are gone or changed runs again, and redoes only what it finds amiss."""
    try:
        stamps = json.loads(receipt.read_bytes())
    except FileNotFoundError:
        return False
    except ValueError:  # as after a power cut
        return True
    return any(_stamp(f"{root}/{name}") != stamp for name, stamp in stamps.items())


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call, and there are many)
    except FileNotFoundError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"
