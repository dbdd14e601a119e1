"""From settings to a table, and from the table to a Dataset."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import pandas as pd

from knn_explorer.hosting import team
from knn_explorer.hosting.config import MB, config
from knn_explorer.state.settings import DEFAULTS, Settings
from knncore import Dataset, KNNError, load_dataset, read_table
from knncore.data import BUILT_IN, Table
from knncore.data.orders import sorted_labels
from knncore.data.wording import quoted

READING = ("sheet", "encoding", "separator", "decimal", "header", "keep_case")


@dataclass(frozen=True, eq=False)
class Upload:
    """A visitor's file. It is kept as it came, so that it can be read again another way."""

    name: str
    content: bytes = field(repr=False)
    fingerprint: str

    @classmethod
    def of(cls, name: str, content: bytes) -> "Upload":
        return cls(name, content, hashlib.sha256(content).hexdigest()[:24])


@dataclass(frozen=True, eq=False)
class Source:
    """A table, with the fingerprint of its file, or the Dataset that a built-in set comes as."""

    title: str
    table: Table
    built_in: Dataset | None = None
    fingerprint: str | None = None

    @cached_property
    def own_bytes(self) -> int:
        """What the table takes, as a Dataset made of it does again. A built-in set is free."""
        return 0 if self.built_in else int(self.table.frame.memory_usage(deep=True).sum())

    @property
    def columns(self) -> list[str]:
        return list(self.table.frame.columns)


def built_in_source(settings: Settings) -> Source:
    data = _built_in(settings.data, settings.rows, settings.overlap, settings.seed)
    return Source(BUILT_IN[settings.data].title, data.table, data)


def read_source(settings: Settings, upload: Upload) -> Source:
    options = {name: getattr(settings, name) for name in READING}
    table = read_table(upload.content, name=upload.name, **options)
    return Source(upload.name, table, fingerprint=upload.fingerprint)


def source_key(settings: Settings) -> Hashable:
    """Equal for settings that give the same table."""
    # The seed shapes a generated table. For any other it only moves the splits.
    is_generated = settings.data in BUILT_IN and BUILT_IN[settings.data].generated
    shaping = settings if is_generated else settings.changed(seed=DEFAULTS.seed)
    return tuple(shaping.group("table").values())


def make_dataset(source: Source, settings: Settings, added: pd.DataFrame | None) -> Dataset:
    """`added` holds labelled rows that follow the table's own."""
    choices = settings.group("dataset")
    if source.built_in is not None:
        if added is None and not any(choices.values()):
            return source.built_in
        if settings.task != "similarity":
            choices["target"] = choices["target"] or source.built_in.y.name
    codes = None if settings.missing_codes is None else dict(settings.missing_codes)
    choices |= {"kinds": dict(settings.kinds), "missing_codes": codes}
    frame = source.table.frame
    choices["orders"] = {name: _labels_at(frame[name], at) for name, at in settings.orders}
    data = Dataset.from_table(source.table, **choices)
    if added is None:
        return data
    # The added rows must not change how a column is read or typed, or which is the target.
    kinds = dict.fromkeys(data.left_out, "left_out") | data.kinds
    choices |= {"target": data.target, "task": data.task, "kinds": kinds}
    choices |= {"missing_codes": data.missing_codes, "orders": data.orders}
    frame = pd.concat([frame, added], ignore_index=True)
    longer = Dataset.from_table(replace(source.table, frame=frame), **choices)
    return replace(longer, left_out=data.left_out)


def _labels_at(column: pd.Series, places: tuple[int, ...]) -> list[object]:
    labels = sorted_labels(column)
    if sorted(places) != list(range(len(labels))):
        raise KNNError(f"The order of {quoted(column.name)} was set for other labels than it has.")
    return [labels[place] for place in places]


def team_file(name: str) -> Upload:
    path, most = team.find(config().data_dir, name), config().max_file_bytes
    try:
        if (size := path.stat().st_size) > most:
            raise KNNError(f"{name} is {size / MB:,.0f} MB, and the limit is {most // MB} MB.")
        return Upload.of(name, path.read_bytes())
    except OSError as error:
        raise KNNError(f"{name} can't be read: {error.strerror}. Check its permissions.") from error


@lru_cache(maxsize=16)
def _built_in(name: str, rows: int | None, overlap: float | None, seed: int) -> Dataset:
    return load_dataset(name, rows=rows, overlap=overlap, seed=seed)
