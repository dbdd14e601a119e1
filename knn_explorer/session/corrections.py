"""Corrected targets and dropped rows. They change the model that predicts, and never a score.

Rows are corrected after their held-out predictions have been seen, so any score on the corrected
rows would flatter, even against the original targets: a row's new label may be its neighbour's,
who is then predicted from it. So a `Workspace` has the table as it came, and only what predicts
new rows asks for `corrected(work)`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from knn_explorer.session.calls import Arguments, Result
from knn_explorer.session.project import Correction, Project
from knn_explorer.session.settings import Settings
from knn_explorer.session.tables import reading_of
from knn_explorer.session.workspace import Workspace, largest_k
from knncore import Dataset
from knncore.caching import cached_property
from knncore.evaluation.headline import Headline
from knncore.evaluation.report import Report
from knncore.evaluation.sweep import Sweep


class _Corrected(Workspace):
    @cached_property
    def _original(self) -> Workspace:
        return Workspace(self.project, self.history, self.loader, self.rescorings)

    @cached_property
    def data(self) -> Dataset:
        terms = self._original.data, corrections(self._original)
        return self.run("Correcting the rows", Dataset.corrected, *terms)

    @cached_property
    def settings(self) -> Settings:
        settings = self._original.settings
        return settings.changed(k=min(settings.k, largest_k(self.data)))

    @cached_property
    def settings_any_k(self) -> Settings:
        return self._original.settings_any_k

    @cached_property
    def classes(self) -> tuple[Any, ...]:
        return self._original.classes

    @cached_property
    def positive_class(self) -> int:
        return self._original.positive_class

    def sweep(self) -> Sweep:
        return self._original.sweep()

    def headlines(self, ks: Iterable[int]) -> list[Headline]:
        return self._original.headlines(ks)

    def held_out(self) -> Report:
        return self._original.held_out()

    def run(
        self,
        label: str,
        study: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        return self.private.run(label, study, *args, **kwargs)


def corrected(work: Workspace) -> Workspace:
    """Its `data` and `fitted` have the corrections. Its scores and held-out rows are `work`'s."""
    if not corrections(work):
        return work
    return _Corrected(work.project, work.history, work.loader, work.rescorings)


def corrections(work: Workspace) -> dict[int, Any]:
    """Each corrected row's position in the table, with its new target, or None if it is dropped.

    Those of another target or reading, or of a row or class that is left out, wait for its return.
    """
    if not work.project.corrections:
        return {}
    data, own_rows, found = (
        work.loader.prepared.data,
        len(work.source.table.frame),
        dict[int, Any](),
    )
    labels = {str(label): label for label in work.classes}
    for each in _of_this_target(work):
        row, value = each.row + own_rows if each.is_added else each.row, each.value
        if row not in data.X.index:
            continue
        if isinstance(value, str) and value in labels:
            found[row] = labels[value]
        elif value is None or (isinstance(value, float) and not labels):
            found[row] = value
    return dict(sorted(found.items()))


def with_corrections(work: Workspace, targets: Mapping[int, Any], project: Project) -> Project:
    """`targets` are as in `corrections`. A row's own target takes its correction back."""
    own_rows, new, undone = len(work.source.table.frame), [], set()
    for row, target in targets.items():
        value = target if target is None else str(target) if work.classes else float(target)
        is_added = row >= own_rows
        each = Correction(*_scope(work), row - own_rows if is_added else row, is_added, value)
        new.append(each)
        if target == work.data.y.loc[row]:
            undone.add(each.cell)
    kept = (each for each in project.corrected(new).corrections if each.cell not in undone)
    project = replace(project, corrections=tuple(kept))
    # It refuses corrections that leave nothing to learn.
    corrected(replace(work, project=project)).data  # noqa: B018
    return project


def without_corrections(work: Workspace, project: Project) -> Project:
    gone = {each.cell for each in _of_this_target(replace(work, project=project))}
    kept = (each for each in project.corrections if each.cell not in gone)
    return replace(project, corrections=tuple(kept))


def corrected_cells(data: Dataset) -> pd.DataFrame:
    """A corrected Dataset's table without its dropped rows, with every other cell as it came."""
    assert data.original is not None
    before, cells = data.original.y, data.table.written.copy()
    if data.task == "classification":
        # A new label is spelled as the file spells it.
        spellings = data.original.table.written[data.target].loc[before.index]
        changed = data.y[data.y != before.loc[data.y.index]]
        cells.loc[changed.index, data.target] = changed.map(spellings.groupby(before).first())
    return cells.drop(before.index.difference(data.y.index))


def _scope(work: Workspace) -> tuple[str | None, dict[str, Any], str]:
    target = work.loader.prepared.data.target
    return work.source.fingerprint, reading_of(work.project.settings), target or ""


def _of_this_target(work: Workspace) -> list[Correction]:
    scope = _scope(work)
    return [c for c in work.project.corrections if (c.fingerprint, c.reading, c.column) == scope]
