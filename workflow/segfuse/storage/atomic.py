"""Whatever is there is whole."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

DRAFT = re.compile(r"\.[0-9a-f]{32}\.tmp")


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sweeping(folder: Path) -> Iterator[None]:
    """Afterwards, delete the drafts that were there before: a killed job has left them."""
    drafts = [path for path in folder.rglob(".*.tmp") if DRAFT.fullmatch(path.name)]
    yield
    for draft in drafts:
        draft.unlink(missing_ok=True)
