"""What the engine remembers between calls, such as learned maps, and for whom."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import nullcontext
from contextvars import ContextVar
from threading import RLock
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """As from Python 3.12. Before that, all instances share one lock, so one visitor who waits for
    a slow value would hold up everyone else who asks for their own."""

    def __init__(self, func: Callable[[Any], Value]) -> None:
        super().__init__(func)
        self.lock = nullcontext()


class Entry(NamedTuple):
    cache: str
    most_bytes: int
    key: Any
    value: Any
    size: int


class Scope:
    """The entries of every cache, for one user of the engine. It reads its `parent`'s too.

    A program has one. A server keeps one for each table, and so can drop one person's alone.
    """

    def __init__(self, parent: "Scope | None" = None) -> None:
        self.parent, self._lock = parent, RLock()
        self._caches: dict[str, LRUCache[Hashable, Entry]] = {}

    @property
    def size(self) -> int:
        return sum(int(each.currsize) for each in list(self._caches.values()))

    def get(self, cache: str, key: Hashable) -> Entry | None:
        with self._lock:
            found = self._caches[cache].get(key) if cache in self._caches else None
        return self.parent.get(cache, key) if found is None and self.parent else found

    def entries(self, cache: str) -> list[Entry]:
        inherited = self.parent.entries(cache) if self.parent else []
        with self._lock:
            return [*inherited, *self._caches.get(cache, {}).values()]

    def put(self, entry: Entry) -> None:
        with self._lock:
            if entry.cache not in self._caches:
                self._caches[entry.cache] = LRUCache(entry.most_bytes, lambda each: each.size)
            self._caches[entry.cache][entry.key] = entry

    def clear(self, cache: str) -> None:
        with self._lock:
            self._caches.pop(cache, None)


shared = Scope()
"""The scope of a thread that has set none."""
scope: ContextVar[Scope] = ContextVar("scope")


class Cache(Generic[Value]):
    """Values in the current scope, up to `maxsize` bytes, and least recently used out first."""

    def __init__(self, name: str, maxsize: int, size_of: Callable[[Value], int]) -> None:
        self.name, self.maxsize, self._size_of = name, maxsize, size_of

    def get(self, key: Hashable) -> Value | None:
        entry = scope.get(shared).get(self.name, key)
        return entry.value if entry else None

    def __setitem__(self, key: Hashable, value: Value) -> None:
        scope.get(shared).put(Entry(self.name, self.maxsize, key, value, self._size_of(value)))

    def __iter__(self) -> Iterator[Any]:
        return (entry.key for entry in scope.get(shared).entries(self.name))

    def __len__(self) -> int:
        return len(scope.get(shared).entries(self.name))

    def clear(self) -> None:
        scope.get(shared).clear(self.name)
