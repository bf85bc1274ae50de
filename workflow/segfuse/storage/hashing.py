"""Content keys."""

import hashlib
import json
from pathlib import Path

from segfuse.storage.atomic import write_atomically

LENGTH = 32  # hex digits of SHA-256

_remembered: dict[str, str] = {}
_used: dict[str, str] = {}


def digest(*values: object) -> str:
    """The key of anything that JSON can hold."""
    return bytes_digest(json.dumps(values, sort_keys=True).encode())


def bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:LENGTH]


def file_digest(path: Path) -> str:
    """The key of a file's bytes, which are read again only if the file may have changed."""
    status = path.stat()
    # Unlike the mtime, the ctime cannot be set back.
    stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}"
    if stamp not in _remembered:
        with path.open("rb") as file:
            _remembered[stamp] = hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]
    _used[stamp] = _remembered[stamp]
    return _used[stamp]


def recall_digests(memo: Path) -> None:
    if memo.exists():
        _remembered.update(json.loads(memo.read_bytes()))


def remember_digests(memo: Path) -> None:
    write_atomically(memo, json.dumps(_used).encode())
