"""The stored form of each kind of setting: plain JSON values, checked on the way in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Columns:
    """A table's column names. A link to an upload holds their positions, never the names."""

    names: Sequence[str] = ()
    by_position: bool = False


def _as_it_is(value: Any, columns: Columns) -> Any:
    return value


@dataclass(frozen=True)
class Form:
    """`read` raises ValueError for a bad value. A form that `is_text` is unquoted in a link."""

    read: Callable[[Any, Columns], Any]
    write: Callable[[Any, Columns], Any] = _as_it_is
    is_text: bool = False


def _require(is_good: bool, stored: Any) -> Any:
    if not is_good:
        raise ValueError("not a value of this setting")
    return stored


def text() -> Form:
    return Form(lambda s, _: _require(isinstance(s, str) and 0 < len(s) <= 300, s), is_text=True)


def choice(*names: str) -> Form:
    return Form(lambda stored, _: _require(stored in names, stored), is_text=True)


def flag() -> Form:
    return Form(lambda stored, _: _require(isinstance(stored, bool), stored))


def whole(least: int, most: int) -> Form:
    return Form(lambda stored, _: _require(type(stored) is int and least <= stored <= most, stored))


def number(least: float, most: float) -> Form:
    """JSON has no infinity, so that is stored as "inf"."""

    def read(stored: Any, _: Columns) -> float:
        value = math.inf if stored == "inf" else stored
        is_number = type(value) is float or (type(value) is int and abs(value) < 1e300)
        return float(_require(is_number and least <= value <= most, value))

    return Form(read, lambda value, _: "inf" if value == math.inf else float(value))


def column() -> Form:
    """A name, or by position "c1" for the first."""

    def read(stored: Any, columns: Columns) -> str:
        if not columns.by_position:
            return _require(isinstance(stored, str) and stored in columns.names, stored)
        place = int(_require(isinstance(stored, str) and stored[:1] == "c", stored)[1:])
        return columns.names[_require(1 <= place <= len(columns.names), place) - 1]

    def write(name: str, columns: Columns) -> str:
        return f"c{columns.names.index(name) + 1}" if columns.by_position else name

    return Form(read, write, is_text=True)


def listed(item: Form, fewest: int, most: int) -> Form:
    def read(stored: Any, columns: Columns) -> tuple[Any, ...]:
        _require(isinstance(stored, list) and fewest <= len(stored) <= most, stored)
        return tuple(item.read(each, columns) for each in stored)

    return Form(read, lambda values, columns: [item.write(each, columns) for each in values])


def by_column(item: Form) -> Form:
    """Pairs of a column and a value, stored as an object."""
    key = column()

    def read(stored: Any, columns: Columns) -> tuple[tuple[str, Any], ...]:
        pairs = _require(isinstance(stored, dict), stored).items()
        return tuple((key.read(name, columns), item.read(each, columns)) for name, each in pairs)

    def write(pairs: Any, columns: Columns) -> dict[str, Any]:
        return {key.write(name, columns): item.write(each, columns) for name, each in pairs}

    return Form(read, write)


def record(kind: type, **parts: Form) -> Form:
    """A dataclass, stored as an object of the fields that differ from their defaults."""
    defaults = {field.name: field.default for field in fields(kind)}

    def read(stored: Any, columns: Columns) -> Any:
        _require(isinstance(stored, dict) and stored.keys() <= parts.keys(), stored)
        try:
            return kind(**{name: parts[name].read(each, columns) for name, each in stored.items()})
        except TypeError as error:
            raise ValueError("a field is missing") from error

    def write(value: Any, columns: Columns) -> dict[str, Any]:
        given = {n: getattr(value, n) for n in parts if getattr(value, n) != defaults[n]}
        return {name: parts[name].write(each, columns) for name, each in given.items()}

    return Form(read, write)


def option() -> Form:
    """A page's option: a word, a number, a flag, or a list of them. Its control checks it."""

    def read(stored: Any, _: Columns) -> Any:
        items = stored if isinstance(stored, list) else [stored]
        _require(all(isinstance(item, str | int | float) for item in items), stored)
        return tuple(stored) if isinstance(stored, list) else stored

    return Form(read, lambda value, _: list(value) if isinstance(value, tuple) else value)
