"""Typed places where pages keep things, each counted in the memory budget.

    _RUNS = TableItem[tuple[Run, ...]]("tune.runs")
    _RUNS.set((*(_RUNS.get() or ()), run))

A value is measured when it is set, so set it again once it has grown. It must pickle.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from knn_explorer.hosting.cache import size_of
from knn_explorer.state.browsers import browsers
from knn_explorer.state.store import Store
from knn_explorer.state.visitor import visitor

Value = TypeVar("Value")


@dataclass(frozen=True)
class Item(ABC, Generic[Value]):
    name: str

    def get(self) -> Value | None:
        return self._store().get(self.name)

    def set(self, value: Value) -> Value:
        self._store().put(self.name, value, size_of(value))
        return value

    def get_or(self, make: Callable[[], Value]) -> Value:
        value = self.get()
        return self.set(make()) if value is None else value

    def clear(self) -> None:
        self._store().remove(self.name)

    @abstractmethod
    def _store(self) -> Store: ...


class TableItem(Item[Value]):
    """What a person brought or made for the table on show. All their tabs have it, reloaded too.

    Another tab may be reading the value, so replace it and don't change it in place.
    """

    def set(self, value: Value) -> Value:
        """A value that the budget has no room for is refused, and the earlier one stays."""
        store, size = self._store(), size_of(value)
        with browsers.room_for({id(value): size}, replacing=[id(store.get(self.name))]):
            store.put(self.name, value, size)
        return value

    def _store(self) -> Store:
        return visitor().table.items


class TabItem(Item[Value]):
    """What can be made again. It lasts while this tab shows this table."""

    def _store(self) -> Store:
        return visitor().tab_items


class PageItem(Item[Value]):
    """As `TabItem`, for what is too large to keep once the tab turns to another page."""

    def _store(self) -> Store:
        return visitor().page_items


def kept(slot: str, key: Hashable, make: Callable[[], Value], is_large: bool = False) -> Value:
    """This tab's own result for `key`. A slot holds only its latest."""
    item: Item[tuple[Hashable, Value]] = (PageItem if is_large else TabItem)(slot)
    if (latest := item.get()) is not None and latest[0] == key:
        return latest[1]
    # The earlier result goes first, so that two large ones are never held at once.
    del latest
    item.clear()
    return item.set((key, make()))[1]
