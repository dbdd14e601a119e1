"""The pydantic types of settings, and their conversion to and from plain JSON values."""

import json
import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    SerializationInfo,
    TypeAdapter,
    ValidateAs,
    ValidationInfo,
)


@dataclass(frozen=True)
class ColumnNames:
    """A table's column names. A link to an upload holds their positions, from "c1", instead.

    With no `names`, any name is taken on trust.
    """

    names: Sequence[str] | None = None
    by_position: bool = False


class Codec:
    """Converts the values of one type. `decode` raises ValueError for a bad one."""

    def __init__(self, annotation: Any) -> None:
        self._adapter = TypeAdapter(annotation)

    def decode(self, stored: Any, columns: ColumnNames | None = None) -> Any:
        # Only from JSON text does strict mode take a list for a tuple and an object for a class.
        text = json.dumps(stored)
        return self._adapter.validate_json(text, strict=True, extra="forbid", context=columns)

    def encode(self, value: Any, columns: ColumnNames | None = None) -> Any:
        return self._adapter.dump_python(value, mode="json", exclude_defaults=True, context=columns)


def one_of(*registries: Container[str]) -> AfterValidator:
    """A name in one of `registries`, which are looked up each time so that new entries count."""

    def check(name: str) -> str:
        if not any(name in registry for registry in registries):
            raise ValueError("not a known name")
        return name

    return AfterValidator(check)


def by_column(item: Any) -> GetPydanticSchema:
    """Pairs of a column and an `item`, stored as an object."""
    stored = dict[Column, item]
    pairs = Annotated[
        Any,
        ValidateAs(stored, lambda values: tuple(values.items())),
        PlainSerializer(lambda values: dict(values), return_type=stored),
    ]
    return GetPydanticSchema(lambda _, handler: handler(pairs))


def _read_column(stored: str, info: ValidationInfo[ColumnNames]) -> str:
    names = info.context.names
    if names is None:
        return stored
    if not info.context.by_position:
        return names[names.index(stored)]
    if not stored.startswith("c") or not 1 <= int(stored[1:]) <= len(names):
        raise ValueError("not a column's position")
    return names[int(stored[1:]) - 1]


def _write_column(name: str, info: SerializationInfo[ColumnNames]) -> str:
    names = info.context.names
    return f"c{names.index(name) + 1}" if names and info.context.by_position else name


Column = Annotated[str, AfterValidator(_read_column), PlainSerializer(_write_column)]
Text = Annotated[str, Field(min_length=1, max_length=300)]
# JSON has no infinity, so that is stored as "inf".
Float = Annotated[
    float,
    BeforeValidator(lambda stored: math.inf if stored == "inf" else stored),
    PlainSerializer(lambda value: "inf" if value == math.inf else float(value)),
]
Finite = Annotated[Float, Field(ge=-1e150, le=1e150)]
