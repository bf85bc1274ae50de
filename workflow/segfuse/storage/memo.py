"""A table from text to 16 bytes, in 25 bytes an entry. A dict would take ten times that."""

from bisect import bisect_left
from hashlib import blake2b
from threading import Lock

import numpy as np
from numpy.typing import NDArray

ENTRY = np.dtype([("key", "<i8"), ("value", "V16")])
MOST_LOOSE = 10_000


class Memo:
    def __init__(self) -> None:
        self._lock, self._loose = Lock(), dict[int, bytes]()
        self._arrange(np.empty(0, ENTRY), np.empty(0, bool))

    def get(self, text: str) -> bytes | None:
        key = _key(text)
        with self._lock:
            place = bisect_left(self._keys, key)
            if place == len(self._keys) or self._keys[place] != key:
                return self._loose.get(key)
            self._is_used[place] = True
            return bytes(self._values[16 * place : 16 * place + 16])

    def put(self, text: str, value: bytes) -> None:
        with self._lock:
            self._loose[_key(text)] = value
            if len(self._loose) > MOST_LOOSE:
                self._absorb(b"")

    def load(self, content: bytes) -> None:
        with self._lock:
            self._absorb(content)

    def dump(self) -> bytes:
        """Only the entries that this process has used."""
        with self._lock:
            self._absorb(b"")
            return self._entries()[self._is_used].tobytes()

    def _entries(self) -> NDArray[np.void]:
        return np.rec.fromarrays([self._keys, np.frombuffer(self._values, "V16")], dtype=ENTRY)

    def _absorb(self, content: bytes) -> None:
        loose = np.array(list(self._loose.items()), ENTRY)
        stored = np.frombuffer(content, ENTRY, len(content) // ENTRY.itemsize)
        is_used = [self._is_used, np.ones(len(loose), bool), np.zeros(len(stored), bool)]
        self._arrange(np.concatenate([self._entries(), loose, stored]), np.concatenate(is_used))
        self._loose.clear()

    def _arrange(self, entries: NDArray[np.void], is_used: NDArray[np.bool_]) -> None:
        keys, firsts = np.unique(entries["key"], return_index=True)
        self._keys, self._values = keys.data, entries["value"][firsts].tobytes()
        self._is_used = is_used[firsts]


def _key(text: str) -> int:
    short = blake2b(text.encode(errors="surrogateescape"), digest_size=8).digest()
    return int.from_bytes(short, signed=True)
