"""Results kept for reuse, bounded in bytes, least recently used out first."""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

MISSING = object()


def size_of(value: object) -> int:
    """Bytes, counting arrays where they lie rather than copying them."""
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return len(rest) + sum(memoryview(buffer).nbytes for buffer in buffers)


class Cache:
    """Shared by all visitors. What comes from an upload has an owner, and only they can get it."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.bytes = 0
        self._entries: OrderedDict[tuple[str | None, Hashable], tuple[Any, int]] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, owner: str | None, key: Hashable) -> Any:
        with self._lock:
            if (owner, key) not in self._entries:
                return MISSING
            self._entries.move_to_end((owner, key))
            return self._entries[owner, key][0]

    def put(self, owner: str | None, key: Hashable, value: object) -> None:
        size = size_of(value)
        with self._lock:
            if size > self.most_bytes or (owner, key) in self._entries:
                return
            self._entries[owner, key] = (value, size)
            self.bytes += size
            while self.bytes > self.most_bytes:
                self.bytes -= self._entries.popitem(last=False)[1][1]

    def forget(self, owner: str) -> None:
        with self._lock:
            for key in [key for key in self._entries if key[0] == owner]:
                self.bytes -= self._entries.pop(key)[1]
