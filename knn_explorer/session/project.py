"""A project: a table and all that was made from it, as one value that is never changed in place.

An action is a function from one project to the next. The store and a `.knn` file hold the same
document, with the same files beside it.
"""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from knn_explorer.session.changes import after_change
from knn_explorer.session.settings import DEFAULTS, UPLOAD, Settings
from knn_explorer.session.stored import Stored, from_document, to_document
from knn_explorer.store.history import State
from knncore import KNNError
from knncore.data.table import tidy
from knncore.data.wording import quoted

MAX_RUNS = 100
MAX_NAME = 60
_OF_A_RUN = ("table", "dataset", "model", "validation")


@dataclass(frozen=True)
class File:
    """A file as it came, so that it can be read again another way."""

    name: str
    fingerprint: str
    source: bytes | Path = field(compare=False, repr=False)
    """Its bytes, until the store has them."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """How to read it. For added rows, the reading of the table that they were added to."""

    @classmethod
    def of(cls, name: str, content: bytes) -> "File":
        return cls(name, hashlib.sha256(content).hexdigest()[:24], content)

    @property
    def size(self) -> int:
        with suppress(OSError):
            if isinstance(self.source, Path):
                return self.source.stat().st_size
        return len(self.content())

    def content(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        try:
            content = self.source.read_bytes()
        except OSError as error:
            raise KNNError(f"{quoted(self.name)} can't be read: {error.strerror}.") from error
        if File.of(self.name, content).fingerprint != self.fingerprint:
            raise KNNError(f"{quoted(self.name)} has changed on the server's disk. Open it again.")
        return content


@dataclass(frozen=True)
class Run:
    """A set-up kept under a name. It holds settings, and never scores."""

    name: str
    settings: Settings
    """As they were asked for, without those of the picture and the pages."""

    @classmethod
    def of(cls, name: str, settings: Settings) -> "Run":
        return cls(tidy(name)[:MAX_NAME], DEFAULTS.changed(**settings.group(*_OF_A_RUN)))

    def is_of(self, settings: Settings) -> bool:
        """Whether these settings give the same model and the same score."""
        return self.settings.set_up() == settings.set_up()

    def restored(self, settings: Settings) -> Settings:
        """`settings` with this set-up, and without what it outdates in the picture."""
        values = self.settings.group(*_OF_A_RUN)
        return after_change(settings, values).changed(**values)


@dataclass(frozen=True)
class Correction:
    """A row's new target. It holds for one column of one file, read one way."""

    fingerprint: str | None
    """None for a built-in set."""
    reading: Mapping[str, Any]
    column: str
    row: int
    """Its position among the table's own rows or, if it `is_added`, among the added ones."""
    is_added: bool
    value: str | float | None
    """A class as text, a number, or None to drop the row."""

    @property
    def cell(self) -> Hashable:
        reading = frozenset(self.reading.items())
        return self.fingerprint, reading, self.column, self.row, self.is_added


@dataclass(frozen=True)
class Project:
    settings: Settings
    table: File | None = None
    """None for a built-in set or a team file, which the settings name."""
    added: tuple[File, ...] = ()
    """Batches of labelled rows that follow the table's own. They never go into a link."""
    files: Mapping[str, File] = field(default_factory=dict)
    """Other files, by what they are for, such as "test"."""
    runs: tuple[Run, ...] = ()
    """Oldest first. No two have the same name or the same set-up."""
    corrections: tuple[Correction, ...] = ()
    """No two are of the same cell. They never go into a link."""

    @property
    def lacks_table(self) -> bool:
        return self.settings.data == UPLOAD and self.table is None

    def all_files(self) -> list[File]:
        return [*filter(None, [self.table]), *self.added, *self.files.values()]

    def with_file(self, purpose: str, file: File | None) -> "Project":
        files = {**self.files, purpose: file}
        return replace(self, files={name: each for name, each in files.items() if each})

    def corrected(self, new: Iterable[Correction]) -> "Project":
        by_cell = {each.cell: each for each in (*self.corrections, *new)}
        return replace(self, corrections=tuple(by_cell.values()))

    def run_of(self, settings: Settings) -> Run | None:
        return next((run for run in self.runs if run.is_of(settings)), None)

    def with_runs(self, new: Iterable[Run], renames: bool = False) -> "Project":
        """A set-up that is already saved keeps its name or, with `renames`, takes the new one."""
        runs = list(self.runs)
        for run in new:
            same = next((at for at, r in enumerate(runs) if r.is_of(run.settings)), len(runs))
            if renames or same == len(runs):
                taken = {other.name for at, other in enumerate(runs) if at != same}
                numbered = (f"{run.name[: MAX_NAME - 6]} ({n})" for n in range(2, len(runs) + 3))
                name = next(each for each in (run.name, *numbered) if each not in taken)
                runs[same : same + 1] = [replace(run, name=name)]
        if len(runs) > MAX_RUNS:
            raise KNNError(f"A project keeps up to {MAX_RUNS} saved runs. Remove some first.")
        return replace(self, runs=tuple(runs))

    def document(self) -> dict[str, Any]:
        """Plain JSON values. Settings are as in a settings file, so its migrations serve them."""

        def named(file: File) -> dict[str, Any]:
            return {"name": file.name, "fingerprint": file.fingerprint, "reading": file.reading}

        return {
            "settings": to_document(self.settings),
            "table": self.table and named(self.table),
            "added": [named(file) for file in self.added],
            "files": {purpose: named(file) for purpose, file in self.files.items()},
            "runs": [{"name": r.name, "settings": to_document(r.settings)} for r in self.runs],
            "corrections": [asdict(each) for each in self.corrections],
        }

    def state(self, name: str, target: str | None) -> State:
        """As the store takes it, with its line in the list of projects."""
        sources = {file.fingerprint: file.source for file in self.all_files()}
        new = {at: source if isinstance(source, bytes) else None for at, source in sources.items()}
        return State(json.dumps(self.document()), name, target, new)

    @classmethod
    def of_document(
        cls,
        document: Any,
        source_of: Callable[[str], bytes | Path],
        settings_of: Callable[[Stored], Settings] = Stored.trusted,
    ) -> "Project":
        """`source_of` finds a file by its fingerprint."""

        def file(each: _File) -> File:
            return File(each.name, each.fingerprint, source_of(each.fingerprint), each.reading)

        found = _Document.model_validate(document)
        return cls(
            settings_of(from_document(found.settings)),
            file(found.table) if found.table else None,
            tuple(map(file, found.added)),
            {purpose: file(each) for purpose, each in found.files.items()},
            tuple(Run.of(run.name, settings_of(from_document(run.settings))) for run in found.runs),
            tuple(Correction(**vars(each)) for each in found.corrections),
        )


def key_of(settings: Settings) -> str:
    """A browser has one project for each table, under this key."""
    return f"{UPLOAD}:{settings.file}" if settings.data == UPLOAD else settings.data


def blank(key: str) -> Project:
    """The project of a key, before anything is done to it."""
    data, _, file = key.partition(":")
    table = {"data": data, "file": file} if data == UPLOAD else {"data": key}
    return Project(DEFAULTS.changed(**table))


def with_same_view(project: Project, leaving: Project) -> Project:
    """Another project, on the tabs and at the size that were on show."""
    settings, shown = project.settings, dict(leaving.settings.options)
    tabs = {n: shown.get(n) for n in (*dict(settings.options), *shown) if n.endswith(".part")}
    return replace(project, settings=settings.changed(present=leaving.settings.present, **tabs))


class _Checked(BaseModel):
    model_config = ConfigDict(strict=True)


class _File(_Checked):
    name: str = Field(max_length=1_000)
    fingerprint: str = Field(pattern="^[0-9a-f]{24}$")
    reading: dict[str, str | bool | int | float | None]


class _Run(_Checked):
    name: str = Field(min_length=1)
    settings: dict[str, Any]


class _Correction(_Checked):
    fingerprint: str | None
    reading: dict[str, str | bool | int | float | None]
    column: str
    row: int = Field(ge=0, le=2**31)
    is_added: bool
    value: str | FiniteFloat | None


class _Document(_Checked):
    settings: dict[str, Any]
    table: _File | None
    added: list[_File]
    files: dict[str, _File]
    runs: list[_Run] = Field(max_length=MAX_RUNS)
    corrections: list[_Correction] = []
