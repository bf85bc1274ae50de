"""Zarr groups, and the version that each carries."""

import json
from pathlib import Path
from typing import Any

from segfuse.cache.arrays import METADATA
from segfuse.errors import SegfuseError
from segfuse.storage.atomic import write_atomically

FORMAT_KEY, FORMAT = "segfuse_cache_format", 1


def write_group(folder: Path, **attributes: object) -> None:
    group = {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": {FORMAT_KEY: FORMAT} | attributes,
    }
    # Left alone if it is the same, since receipts go by its time.
    if read_attributes(folder) != group["attributes"]:
        write_atomically(folder / METADATA, json.dumps(group).encode())


def create_group(folder: Path) -> None:
    if not (folder / METADATA).exists():
        write_group(folder)


def read_attributes(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / METADATA).read_bytes())["attributes"])
    except FileNotFoundError, KeyError, ValueError:
        return {}


def is_cache(root: Path) -> bool:
    return read_attributes(root).get(FORMAT_KEY) == FORMAT


def check_cache(root: Path) -> None:
    """The folder must be free, or a cache in a format that this version knows."""
    if any(root.glob("[!.]*")) and not is_cache(root):
        raise SegfuseError(
            f"{root} is neither empty nor a segfuse cache of format {FORMAT}. Set `cache:` to "
            "another folder, or upgrade segfuse if a newer one wrote it."
        )
