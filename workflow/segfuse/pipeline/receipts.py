"""Receipts: the only files that Snakemake knows of.

Snakemake deletes a job's outputs before it runs, which would cost the cache and the user's edits.
So a job declares just a receipt, which lists the files that it left behind.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from segfuse.storage.atomic import write_atomically


class Receipt(NamedTuple):
    seconds: float
    files: dict[str, str]
    """The size and time of each, by a path from the output folder, so that a project can move."""

    @property
    def size(self) -> int:
        return sum(int(stamp.split()[0]) for stamp in self.files.values())


def name(rule: str, job_id: str) -> str:
    return f"receipts/{rule}/{job_id}.json"


def all_in(work: Path) -> list[Path]:
    return list(work.glob(name("*", "*")))


def write_receipt(receipt: Path, seconds: float, files: Iterable[Path], root: Path) -> None:
    stamps = {os.path.relpath(file, root): _stamp(str(file)) for file in files}
    write_atomically(receipt, json.dumps(Receipt(seconds, stamps)._asdict()).encode())


def read_receipt(receipt: Path) -> Receipt:
    return Receipt(**json.loads(receipt.read_bytes()))


def is_untrue(receipt: Path, root: Path) -> bool:
    """A job whose files are gone or changed runs again, and redoes only what it finds amiss."""
    try:
        stamps = read_receipt(receipt).files
    except FileNotFoundError:
        return False
    except TypeError, ValueError:  # as after a power cut
        return True
    return any(_stamp(f"{root}/{name}") != stamp for name, stamp in stamps.items())


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call, and there are many)
    except FileNotFoundError:
        return "0 missing"
    return f"{status.st_size} {status.st_mtime_ns}"
