"""Studies of all of a table's text columns, which more than one page needs."""

from collections.abc import Iterator

from knncore import Dataset
from knncore.progress import Progress, part
from knncore.space.text.column import strings
from knncore.space.text.model import text_model
from knncore.space.text.words import common_words


def embed(data: Dataset, progress: Progress | None = None) -> Iterator[bool]:
    """Put the vector of each text into the engine's cache, where every study then finds it."""
    for step, name in enumerate(names := _text_columns(data)):
        text_model().embed(strings(data.X[name]), part(progress, step, len(names)))
    yield True


def common_words_of(data: Dataset) -> dict[str, frozenset[str]]:
    return {name: common_words(data.X[name]) for name in _text_columns(data)}


def _text_columns(data: Dataset) -> list[str]:
    return [name for name, kind in data.kinds.items() if kind == "text"]
