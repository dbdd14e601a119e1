"""The held-out rows that Evaluate shows: the validation's folds, or a person's test file."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from knn_explorer.state.final_model import fit_validation, fitted
from knn_explorer.state.items import TableItem, kept
from knn_explorer.state.sources import Upload
from knn_explorer.state.workspace import Workspace
from knncore.data import Table
from knncore.data.new_rows import read_new_rows
from knncore.data.table import casefold
from knncore.evaluation import decision as deciding
from knncore.evaluation.diagnostics import Subgroups, explain_held_out, subgroups
from knncore.evaluation.report import Report, ScoredFile, score_file
from knncore.predict.explanation import Explanation
from knncore.sampling import MOST_SCORED_ROWS


@dataclass(frozen=True, eq=False)
class LabelledFile:
    upload: Upload
    options: dict[str, Any] = field(default_factory=dict)
    """How to read it."""

    @property
    def key(self) -> Hashable:
        return self.upload.fingerprint, *self.options.items()


TEST_FILE = TableItem[LabelledFile]("evaluate.file")


@dataclass(frozen=True, eq=False)
class HeldOut:
    report: Report
    table: Table
    """The one that the rows are from. The report's index has their positions in it."""
    X: pd.DataFrame
    key: Hashable
    """Stands for the rows and their predictions."""
    file: ScoredFile | None = None

    @property
    def cells(self) -> pd.DataFrame:
        """The report's rows, as their table has them."""
        return self.table.frame.loc[self.report.index]


def from_folds(work: Workspace) -> HeldOut:
    key = _model_key(work), work.settings.splitting()
    return HeldOut(work.held_out(), work.data.table, work.data.X, key)


def read(work: Workspace, file: LabelledFile) -> Table:
    def make() -> Table:
        with work.job("Reading the test file", read_new_rows):
            upload, data = file.upload, work.data
            return read_new_rows(
                upload.content, data.schema, data.target, upload.name, **file.options
            )

    return kept("evaluate.table", (work.key, file.key), make)


def from_file(work: Workspace, file: LabelledFile) -> HeldOut:
    table, key = read(work, file), (_model_key(work), fit_validation(work), file.key)

    def make() -> ScoredFile:
        model = fitted(work).at_k(work.settings.k)
        with work.job("Scoring the test file", score_file) as extras:
            return score_file(model, table, work.scoring, work.settings.seed, **extras)

    scored = kept("evaluate.scored", key, make)
    return HeldOut(scored.report, table, scored.X, key, scored)


def explanation(work: Workspace, rows: HeldOut, place: int) -> Explanation:
    """For the row at a place in the report, from the very model that predicted it."""
    position, k, data = int(rows.report.positions[place]), rows.report.k, work.data
    if rows.file is not None:
        return fitted(work).at_k(k).explain(rows.X.iloc[[position]])
    model, seed = work.model.set_params(n_neighbors=k), work.settings.seed
    label = "Finding the neighbours"
    return work.run(label, explain_held_out, model, data.X, data.y, work.cv, position, seed)


def by_column(work: Workspace, rows: HeldOut) -> Subgroups:
    """By the features, with a text as its length, and by the table's other columns."""

    def make() -> Subgroups:
        X, cells = rows.X.iloc[rows.report.positions], rows.cells
        texts = [name for name, kind in work.data.kinds.items() if kind == "text"]
        lengths = {f"Words in {name}": X[name].str.count(r"\S+") for name in texts}
        # A date reads better as written than as the model's count of days.
        features = X.drop(columns=[*texts, *(n for n in X if work.data.format[n].time)])
        taken = set(map(casefold, [*features.columns, *texts, work.data.y.name]))
        others = cells[[name for name in cells.columns if casefold(name) not in taken]]
        columns = pd.concat([features, others], axis=1).assign(**lengths)
        with work.job("Dividing the rows", subgroups) as extras:
            return subgroups(rows.report, columns, **extras)

    return kept("evaluate.subgroups", rows.key, make)


def decision(work: Workspace) -> deciding.Decision:
    return work.run(
        "Pricing each rule",
        deciding.decision,
        work.model,
        work.data.X,
        work.data.y,
        work.cv,
        work.scoring,
        work.classes[work.positive_class],
        work.settings.seed,
        MOST_SCORED_ROWS,
    )


def positive_in(report: Report, work: Workspace) -> int:
    """The chosen class's position in a report, to which a test file may have added classes."""
    assert report.classes is not None
    return report.classes.tolist().index(work.classes[work.positive_class])


def _model_key(work: Workspace) -> Hashable:
    return work.fit_key, work.settings.k, work.scoring, work.settings.seed
