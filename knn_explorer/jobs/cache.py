"""What can be computed again: bounded in bytes, and least recently used out first."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

_LARGE_BYTES = 2 * 2**20
# A table, its features and its model, which one page needs at once.
_USED_TOGETHER = 3


class Cache:
    """Each value has an owner, a project's id or None for everyone, and only they can get it.

    Large values have a budget of their own, so that a table and small results don't push each
    other out. One owner's last few stay even past it, or a table near the limit could not be used.
    """

    def __init__(self, small_bytes: int, large_bytes: int) -> None:
        self._small, self._large = _Tier(small_bytes), _Tier(large_bytes)
        self._lock = threading.Lock()

    @property
    def bytes(self) -> int:
        return self._small.bytes + self._large.bytes

    def get(self, owner: str | None, key: Hashable) -> Any:
        """None if it isn't there."""
        with self._lock:
            for tier in (self._small, self._large):
                if (entry := tier.entries.get((owner, key))) is not None:
                    tier.entries.move_to_end((owner, key))
                    return entry[0]
        return None

    def put(self, owner: str | None, key: Hashable, value: object, size: int) -> None:
        tier = self._large if size > _LARGE_BYTES else self._small
        with self._lock:
            self._pop((owner, key))
            tier.entries[owner, key] = value, size
            tier.bytes += size
            while tier.bytes > tier.most_bytes:
                oldest = next(iter(tier.entries))
                if len(tier.entries) <= _USED_TOGETHER and oldest[0] == owner:
                    break
                self._pop(oldest)

    def drop(self, owner: str | None, key: Hashable) -> None:
        with self._lock:
            self._pop((owner, key))

    def forget(self, owner: str | None) -> None:
        with self._lock:
            for place in [*self._small.entries, *self._large.entries]:
                if place[0] == owner:
                    self._pop(place)

    def _pop(self, place: tuple[str | None, Hashable]) -> None:
        for tier in (self._small, self._large):
            tier.bytes -= tier.entries.pop(place, (None, 0))[1]


class _Tier:
    def __init__(self, most_bytes: int) -> None:
        self.most_bytes, self.bytes = most_bytes, 0
        self.entries: OrderedDict[tuple[str | None, Hashable], tuple[Any, int]] = OrderedDict()
