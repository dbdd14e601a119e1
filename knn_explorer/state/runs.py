"""Saved runs: a table's set-ups, kept under names. They hold settings, and never scores."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from knn_explorer.state.changes import after_change
from knn_explorer.state.settings import DEFAULTS, Settings
from knncore import KNNError
from knncore.data.table import tidy

MAX_RUNS = 100
MAX_NAME = 60
_KEPT = ("table", "dataset", "model", "validation")


@dataclass(frozen=True)
class Run:
    name: str
    settings: Settings
    """As they were asked for, without those of the picture and the pages."""
    is_automatic: bool = False

    @classmethod
    def of(cls, name: str, settings: Settings, is_automatic: bool = False) -> "Run":
        return cls(tidy(name)[:MAX_NAME], DEFAULTS.changed(**settings.group(*_KEPT)), is_automatic)

    def is_of(self, settings: Settings) -> bool:
        """Whether these settings give the same model and the same score."""
        is_picked_alike = (self.settings.tuned is None) == (settings.tuned is None)
        return is_picked_alike and self.settings.digest() == settings.digest()

    def restored(self, settings: Settings) -> Settings:
        """`settings` with this set-up, and without what it outdates in the picture."""
        values = self.settings.group(*_KEPT)
        return after_change(settings, values).changed(**values)


class Runs:
    """Oldest first. No two have the same name or the same set-up."""

    def __init__(self) -> None:
        self.all: tuple[Run, ...] = ()
        self._lock = threading.Lock()

    def of(self, settings: Settings) -> Run | None:
        return next((run for run in self.all if run.is_of(settings)), None)

    def save(self, name: str, settings: Settings) -> None:
        """A set-up that is already saved takes the new name."""
        self.add([Run.of(name, settings)], renames=True)

    def keep_before(self, event: str, settings: Settings) -> None:
        """Save a set-up that is about to be replaced, unless it is saved."""
        if len(self.all) < MAX_RUNS or any(run.is_automatic for run in self.all):
            self.add([Run.of(f"Before {event}", settings, is_automatic=True)])

    def add(self, new: Iterable[Run], renames: bool = False) -> None:
        """All of them, or none. Past the limit, the oldest automatic ones give way."""
        with self._lock:
            runs = list(self.all)
            for run in new:
                same = next((at for at, r in enumerate(runs) if r.is_of(run.settings)), len(runs))
                if renames or same == len(runs):
                    taken = {other.name for at, other in enumerate(runs) if at != same}
                    runs[same : same + 1] = [replace(run, name=_free_name(run.name, taken))]
            spare = [run for run in runs if run.is_automatic][: max(0, len(runs) - MAX_RUNS)]
            if len(runs) - len(spare) > MAX_RUNS:
                raise KNNError(f"A table keeps up to {MAX_RUNS} saved runs. Remove some first.")
            self.all = tuple(run for run in runs if run not in spare)

    def remove(self, name: str) -> None:
        with self._lock:
            self.all = tuple(run for run in self.all if run.name != name)


def adoption(changes: Mapping[str, Any]) -> str:
    """What the changes of a pick adopt, in words that follow "Before"."""
    events = {"feature_weights": "tuning", "metric": "the leaderboard's pick", "k": "K={k}"}
    return next((e for n, e in events.items() if n in changes), "the threshold").format(**changes)


def _free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name[: MAX_NAME - 6]} ({copy})" for copy in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)
