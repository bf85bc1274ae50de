"""Locks that end with their process, however it ends."""

import fcntl
from contextlib import ExitStack
from pathlib import Path


def try_lock(file: Path, holder: ExitStack, wait: bool = False) -> bool:
    """It is held until `holder` closes."""
    file.parent.mkdir(parents=True, exist_ok=True)
    handle = holder.enter_context(file.open("a"))
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except OSError:  # some clusters' file systems have no locks
        pass
    return True


def is_locked(file: Path) -> bool:
    with ExitStack() as holder:
        return file.exists() and not try_lock(file, holder)
