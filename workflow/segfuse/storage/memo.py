"""A table from text to 16 bytes, in 25 bytes an entry. A dict would take ten times that."""

from bisect import bisect_left
from hashlib import blake2b
from threading import Lock
from typing import Final

import numpy as np
from numpy.typing import NDArray

ENTRY = np.dtype([("key", np.int64), ("value", "V16")])
MOST_LOOSE = 4096
SIDES: Final = ("left", "right")


class Memo:
    def __init__(self) -> None:
        self._lock, self._loose = Lock(), dict[int, bytes]()
        self._entries, self._is_used = np.empty(0, ENTRY), np.empty(0, bool)
        self._keys = self._entries["key"].data  # bisect reads this faster than an array

    def get(self, text: str) -> bytes | None:
        key = _key(text)
        with self._lock:
            place = bisect_left(self._keys, key)
            if place == len(self._keys) or self._keys[place] != key:
                return self._loose.get(key)
            self._is_used[place] = True
            return bytes(self._entries["value"][place])

    def put(self, text: str, value: bytes) -> None:
        with self._lock:
            self._loose[_key(text)] = value
            if len(self._loose) > MOST_LOOSE:
                self._absorb_loose()

    def load(self, content: bytes) -> None:
        """What `dump` gave."""
        with self._lock:
            self._insert(np.frombuffer(content, ENTRY, len(content) // ENTRY.itemsize), False)

    def dump(self) -> bytes:
        """Only the entries that this process has used."""
        with self._lock:
            self._absorb_loose()
            return self._entries[self._is_used].tobytes()

    def _absorb_loose(self) -> None:
        self._insert(np.array(sorted(self._loose.items()), ENTRY), True)
        self._loose.clear()

    def _insert(self, ordered: NDArray[np.void], is_used: bool) -> None:
        keys = self._entries["key"]
        starts, ends = (keys.searchsorted(ordered["key"], side) for side in SIDES)
        is_new = starts == ends
        self._is_used[starts[~is_new]] |= is_used
        self._entries = np.insert(self._entries, starts[is_new], ordered[is_new])
        self._is_used = np.insert(self._is_used, starts[is_new], is_used)
        self._keys = self._entries["key"].data


def _key(text: str) -> int:
    short = blake2b(text.encode(errors="surrogateescape"), digest_size=8).digest()
    return int.from_bytes(short, signed=True)
