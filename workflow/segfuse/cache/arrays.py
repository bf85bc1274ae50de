"""uint8 Zarr arrays of one chunk each.

zarr makes the metadata, but the chunk is written and read here, for two reasons: zarr reads a
missing chunk as the fill value, with no error, and it takes milliseconds to open each array.
"""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numcodecs import Zstd
from numpy.typing import NDArray

from segfuse.errors import SegfuseError
from segfuse.storage.atomic import write_atomically

METADATA = "zarr.json"
CODEC = Zstd(level=3, checksum=True)
DAMAGE = (FileNotFoundError, KeyError, RuntimeError, ValueError)

log = logging.getLogger(__name__)
_repairing = Lock()


class ChunkArray:
    def __init__(self, folder: Path, dimensions: tuple[str, ...], fill_value: int):
        self.folder = folder
        self.dimensions = dimensions
        self.fill_value = fill_value
        self.metadata = folder / METADATA
        self.chunk = folder / ("c" + ".0" * len(dimensions))

    def is_sound(self) -> bool:
        """A chunk that is newer than its metadata has been meddled with, so it is read."""
        try:
            json.loads(self.metadata.read_bytes())
            if self.chunk.stat().st_mtime_ns > self.metadata.stat().st_mtime_ns:
                self._decode()
        except DAMAGE:
            return False
        return True

    def write(self, values: NDArray[np.uint8]) -> None:
        # The metadata goes last: without it there is no array for anyone to open.
        write_atomically(self.chunk, CODEC.encode(np.ascontiguousarray(values)))
        write_atomically(self.metadata, _metadata(values.shape, self.dimensions, self.fill_value))

    def read(self, compute: Callable[[], None]) -> NDArray[np.uint8]:
        """`compute` writes it anew, should it be damaged or missing."""
        with suppress(*DAMAGE):
            return self._decode()
        with _repairing:
            with suppress(*DAMAGE):  # another thread may have been first
                return self._decode()
            log.warning("%s in the cache is damaged or missing. Computing it anew.", self.folder)
            compute()
        try:
            return self._decode()
        except DAMAGE:
            raise SegfuseError(f"{self.folder} does not read back. Check its disk.") from None

    def _decode(self) -> NDArray[np.uint8]:
        shape = json.loads(self.metadata.read_bytes())["shape"]
        return np.frombuffer(CODEC.decode(self.chunk.read_bytes()), np.uint8).reshape(shape)


@lru_cache(maxsize=1024)
def _metadata(shape: tuple[int, ...], dimensions: tuple[str, ...], fill_value: int) -> bytes:
    # Only writers pay for the import.
    from zarr import create_array
    from zarr.codecs import ZstdCodec

    store: dict[str, Any] = {}
    create_array(
        store,
        shape=shape,
        chunks=shape,
        dtype="uint8",
        fill_value=fill_value,
        dimension_names=dimensions,
        compressors=ZstdCodec(level=CODEC.level, checksum=CODEC.checksum),
        chunk_key_encoding={"name": "default", "separator": "."},
        zarr_format=3,
    )
    return bytes(store[METADATA].to_bytes())
