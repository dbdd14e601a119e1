"""Values kept by name, each with its size in memory."""

from typing import Any

Held = dict[int, int]
"""Bytes in memory, by the `id` of the object that takes them, so a shared one counts once."""


class Store:
    """Pages reach it through the typed items of `state.items`."""

    def __init__(self) -> None:
        # Each method is one operation on this dict, so two tabs' threads need no lock.
        self._entries: dict[str, tuple[Any, int]] = {}

    def get(self, name: str) -> Any:
        return self._entries.get(name, (None, 0))[0]

    def put(self, name: str, value: object, size: int) -> None:
        self._entries[name] = value, size

    def remove(self, name: str) -> None:
        self._entries.pop(name, None)

    def clear(self) -> None:
        self._entries.clear()

    def held(self) -> Held:
        return {id(value): size for value, size in self._entries.copy().values()}
