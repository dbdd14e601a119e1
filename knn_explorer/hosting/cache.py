"""Results kept for reuse, bounded in bytes, least recently used out first."""

import pickle
import threading
from collections.abc import Hashable
from typing import Any

from cachetools import LRUCache

MISSING = object()


class _Counter:
    def __init__(self) -> None:
        self.bytes = 0

    def write(self, data: Any) -> None:
        self.bytes += memoryview(data).nbytes


def size_of(value: object) -> int:
    """Bytes, counting arrays and files where they lie rather than copying them."""
    counter = _Counter()
    pickle.dump(value, counter, protocol=5, buffer_callback=counter.write)
    return counter.bytes


class Cache:
    """Shared by all visitors. What comes from an upload has an owner, and only they can get it."""

    def __init__(self, most_bytes: int) -> None:
        self._entries: LRUCache[tuple[str | None, Hashable], tuple[Any, int]] = LRUCache(
            most_bytes, getsizeof=lambda entry: entry[1]
        )
        self._lock = threading.RLock()

    @property
    def bytes(self) -> int:
        return int(self._entries.currsize)

    def get(self, owner: str | None, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get((owner, key), (MISSING, 0))[0]

    def put(self, owner: str | None, key: Hashable, value: object) -> None:
        # Measured outside the lock, since a large result takes a while.
        if (size := size_of(value)) <= self._entries.maxsize:
            with self._lock:
                self._entries[owner, key] = value, size

    def forget(self, owner: str) -> None:
        with self._lock:
            for key in [key for key in self._entries if key[0] == owner]:
                del self._entries[key]
