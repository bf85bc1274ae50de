"""Content keys."""

import hashlib
import json
import os
from pathlib import Path

from segfuse.storage.memo import Memo

LENGTH = 32  # hex digits of SHA-256

_memo = Memo()


def digest(*values: object) -> str:
    """The key of anything that JSON can hold."""
    return bytes_digest(json.dumps(values, sort_keys=True).encode())


def bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:LENGTH]


def file_digest(path: Path | str) -> str:
    """The key of a file's bytes, which are read again only if the file may have changed."""
    status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call, and there are many)
    # Unlike the mtime, the ctime cannot be set back.
    stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}"
    if not (found := _memo.get(stamp)):
        with Path(path).open("rb") as file:
            _memo.put(stamp, found := hashlib.file_digest(file, "sha256").digest()[: LENGTH // 2])
    return found.hex()


def recall_digests(memo: Path) -> None:
    if memo.exists():
        _memo.load(memo.read_bytes())


def used_digests() -> bytes:
    """For `recall_digests` in a later process."""
    return _memo.dump()
