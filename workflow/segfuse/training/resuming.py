"""The state of an unfinished training. Loading it runs no code."""

import logging
import zipfile
from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from segfuse.storage.atomic import write_atomically

log = logging.getLogger(__name__)


def save_state(file: Path, state: dict[str, Any]) -> None:
    torch.save(state, content := BytesIO())
    write_atomically(file, content.getvalue())


def load_state(file: Path) -> dict[str, Any] | None:
    if not file.exists():
        return None
    content = BytesIO(file.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            if archive.testzip():  # torch would not notice
                raise zipfile.BadZipFile
    except Exception:  # a damaged archive can raise anything
        log.warning("%s is damaged, so training starts anew", file)
        return None
    content.seek(0)
    state: dict[str, Any] = torch.load(content, map_location="cpu", weights_only=True)
    return state
