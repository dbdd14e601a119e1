"""A project's picks: the record of its searches, and how a link or a settings file carries them."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field

from knn_explorer.session.codecs import Codec, Column, ColumnNames, Finite, Text
from knn_explorer.store.history import History, Record
from knncore import Pick
from knncore.evaluation.picks import Search

_RECORD = Record("pick", Pick)
_Parameters = dict[Text, Text | int | float | dict[Column, float] | None]


@dataclass(frozen=True)
class _Carried:
    """A `Pick`, whose `start` has only what differs from `chosen`."""

    by: Search
    target: Column
    start: _Parameters
    chosen: _Parameters
    budget: Annotated[int, Field(ge=1, le=10_000)] | None
    scored_under: Text | None
    bias: Annotated[Finite, Field(ge=0)]
    error: Annotated[Finite, Field(ge=0)]


_CODEC = Codec(Annotated[list[_Carried], Field(max_length=20)])


def kept_picks(history: History) -> list[Pick]:
    """Oldest first."""
    return list(_RECORD.all(history).values())


def keep_picks(history: History, picks: Iterable[Pick]) -> None:
    for pick in picks:
        key = hashlib.sha256(json.dumps(vars(pick), sort_keys=True).encode()).hexdigest()[:16]
        _RECORD.keep(history, key, pick)


def encoded(picks: Iterable[Pick], columns: ColumnNames) -> Any:
    def carried(pick: Pick) -> _Carried:
        start = {name: was for name, was in pick.start.items() if was != pick.chosen[name]}
        return _Carried(**vars(replace(pick, start=start)))

    return _CODEC.encode([carried(pick) for pick in picks], columns)


def decoded(stored: Any, columns: ColumnNames) -> list[Pick]:
    """Raises ValueError for a bad one."""
    carried = _CODEC.decode(stored, columns)
    return [Pick(**vars(each) | {"start": each.chosen | each.start}) for each in carried]
