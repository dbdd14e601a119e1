"""The held-out rows that Evaluate shows: the validation's folds, or a person's test file."""

from dataclasses import dataclass
from enum import Enum, auto

import pandas as pd

from knn_explorer.session.corrections import corrected
from knn_explorer.session.project import File
from knn_explorer.session.workspace import Workspace
from knncore import Dataset
from knncore.data import Table
from knncore.data.new_rows import FormRow
from knncore.data.table import casefold
from knncore.evaluation import decision as deciding
from knncore.evaluation.diagnostics import FEWEST_ROWS, Subgroups, explain_held_out, subgroups
from knncore.evaluation.estimates import Difference, Estimate
from knncore.evaluation.report import Report, ScoredFile, score_file
from knncore.predict.explanation import Explanation
from knncore.progress import Progress
from knncore.sampling import MOST_SCORED_ROWS
from knncore.studies.one_row import Query

_EXAMPLE_PROBABILITY = 0.7


@dataclass(frozen=True, eq=False)
class HeldOut:
    report: Report
    table: Table
    """The one that the rows are from. The report's index has their positions in it."""
    X: pd.DataFrame
    key: str
    """Stands for the rows and their predictions."""
    file: ScoredFile | None = None


def from_folds(work: Workspace) -> HeldOut:
    report, calls = work.held_out(), work.loader.calls
    key = calls.key("held out", report)
    return calls.known(HeldOut(report, work.data.table, work.data.X, key), key)


def from_file(work: Workspace, file: File) -> HeldOut:
    table, calls = work.new_rows(file), work.private
    terms = corrected(work).fitted(), table, work.scoring, work.settings.seed
    scored = calls.run("Scoring the test file", score_file, *terms)
    key = calls.key("held out", scored)
    return calls.known(HeldOut(scored.report, table, scored.X, key, scored), key)


@dataclass(frozen=True, eq=False)
class FileTest:
    """What a test file shows. Only its rows that are no training row can test anything."""

    rows: int
    copies: int
    relabelled: int
    """Training rows under another target."""
    estimate: Estimate | None
    """On the new rows, if there are enough."""
    baseline: Estimate
    lead: Difference | None
    """Over the baseline, where all rows are new and they are of more than one class."""
    far: int
    """How many lie far from all training rows, if that is more than chance gives."""

    @property
    def new_rows(self) -> int:
        return self.rows - self.copies - self.relabelled


def file_test(file: ScoredFile) -> FileTest:
    report, far = file.report, int(file.is_far.sum())
    assert report.in_training is not None and report.is_relabelled is not None
    rows = len(report.index)
    is_all_new = report.new_rows == rows
    return FileTest(
        rows=rows,
        copies=int(report.in_training.sum()),
        relabelled=int(report.is_relabelled.sum()),
        estimate=report.estimate if is_all_new else report.without_copies,
        baseline=report.baseline,
        lead=report.against_baseline if is_all_new else None,
        # By the way that "far" is measured, up to 1 in 100 of the training rows' own kind are.
        far=far if far > max(1, 0.02 * rows) else 0,
    )


def query_of(rows: HeldOut, place: int) -> Query:
    position = int(rows.report.positions[place])
    if rows.file is None:
        return position
    return FormRow(Table.of(rows.table.frame.iloc[[position]]), rows.X.iloc[[position]], ())


def explanation(work: Workspace, rows: HeldOut, place: int) -> Explanation:
    """For the row at a place in the report, from the very model that predicted it."""
    position, k, data = int(rows.report.positions[place]), rows.report.k, work.data
    if rows.file is not None:
        return corrected(work).fitted().at_k(k).explain(rows.X.iloc[[position]])
    model, seed = work.model.set_params(n_neighbors=k), work.settings.seed
    label = "Finding the neighbours"
    return work.run(label, explain_held_out, model, data.X, data.y, work.cv, position, seed)


def by_column(work: Workspace, rows: HeldOut) -> Subgroups:
    calls = work.loader.calls if rows.file is None else work.private
    return calls.run("Dividing the rows", _subgroups, rows, work.data)


def _subgroups(rows: HeldOut, data: Dataset, progress: Progress | None = None) -> Subgroups:
    """By the features, with a text as its length, and by the table's other columns."""
    X, cells = rows.X.iloc[rows.report.positions], rows.table.frame.loc[rows.report.index]
    texts = [name for name, kind in data.kinds.items() if kind == "text"]
    lengths = {f"Words in {name}": X[name].str.count(r"\S+") for name in texts}
    # A date reads better as written than as the model's count of days.
    features = X.drop(columns=[*texts, *(n for n in X if data.format[n].time)])
    taken = set(map(casefold, [*features.columns, *texts, data.y.name]))
    others = cells[[name for name in cells.columns if casefold(name) not in taken]]
    columns = pd.concat([features, others], axis=1).assign(**lengths)
    return subgroups(rows.report, columns, progress=progress)


def decision(work: Workspace) -> deciding.Decision:
    terms = work.model, work.data.X, work.data.y, work.cv, work.settings.seed, MOST_SCORED_ROWS
    return work.run("Pricing each rule", deciding.decision, *terms)


class Calibrated(Enum):
    WITHIN_CHANCE = auto()
    OVERCONFIDENT = auto()
    OFF = auto()


@dataclass(frozen=True)
class Reliability:
    verdict: Calibrated
    probability: float
    rate: float
    """The bin that shows it best, and how often that came true."""


def reliability(bins: pd.DataFrame) -> Reliability:
    """`bins` are those of `calibration`."""
    if len(off := bins[bins.is_off]):
        example = off.iloc[((off.rate - off.share).abs() * off.rows**0.5).argmax()]
        is_too_sure = abs(example.rate - 0.5) < abs(example.share - 0.5)
        verdict = Calibrated.OVERCONFIDENT if is_too_sure else Calibrated.OFF
    else:
        full = bins[bins.rows >= min(3 * FEWEST_ROWS, bins.rows.max())]
        example = full.iloc[(full.share - _EXAMPLE_PROBABILITY).abs().argmin()]
        verdict = Calibrated.WITHIN_CHANCE
    return Reliability(verdict, example.share, example.rate)


def positive_in(report: Report, work: Workspace) -> int:
    """The chosen class's position in a report, to which a test file may have added classes."""
    assert report.classes is not None
    return report.classes.tolist().index(work.classes[work.positive_class])
