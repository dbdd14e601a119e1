"""Held-out predictions and their scores as tables. Rows count from 1, as in their own table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import amount
from knn_explorer.ui.text import capitalised
from knn_explorer.views.evaluate.compute import HeldOut
from knncore import Dataset
from knncore.arrays import Ints
from knncore.data.table import casefold, unique_names
from knncore.data.wording import quoted, shortened
from knncore.evaluation.diagnostics import confidence
from knncore.evaluation.report import Report
from knncore.studies.similar import label_columns

_IN_WORDS = {
    "accuracy": "Rows right",
    "balanced_accuracy": "Right, class by class",
    "roc_auc": "Ranking",
    "brier": "Error of probabilities",
    "rmse": "Typical miss",
    "mae": "Average miss",
    "r2": "Variation explained",
}
_IN_THE_TARGETS_UNITS = ("rmse", "mae")


def scores_table(work: Workspace, report: Report) -> pd.DataFrame:
    """The score in use first. Rows that all have one target get no baseline."""
    lines = []
    for name, estimate in report.estimates.items():
        score, baseline = estimate.score, report.baselines[name].value
        label = f"{_IN_WORDS[name]} ({score.label})" if name in _IN_WORDS else score.label
        if report.classes is not None and score.positive is not None:
            label += f" of {quoted(shortened(report.classes[score.positive], 14))}"
        own, theirs = score.text(estimate.value), score.text(baseline)
        if name in _IN_THE_TARGETS_UNITS:
            own, theirs = amount(work, estimate.value, 2), amount(work, baseline, 2)
        lines.append((capitalised(label), own, theirs))
    table = pd.DataFrame(lines, columns=["On these rows", "Model", "Baseline"])
    return table.drop(columns="Baseline") if report.against_baseline is None else table


def correction_text(target: object) -> str:
    if isinstance(target, float):
        return f"{target:.12g}"
    return "(dropped)" if target is None else str(target)


def listed_rows(
    rows: HeldOut, data: Dataset, places: Ints, corrections: Mapping[int, Any]
) -> pd.DataFrame:
    """The rows at some places in the report: their outcomes, what names them, then their cells."""
    report = rows.report
    actual, predicted = report.actual[places], report.predicted[places]
    if report.classes is None:
        outcome = {"Actual": actual, "Predicted": predicted}
    else:
        outcome = {"Actual": report.classes[actual], "Predicted": report.classes[predicted]}
    if corrections:
        texts = {row: correction_text(target) for row, target in corrections.items()}
        outcome["Corrected"] = np.array([texts.get(row, "") for row in report.index[places]])
    leading = len(outcome) + 1
    if report.classes is not None:
        outcome["Probability"] = confidence(report)[places]
    cells = rows.table.frame.loc[report.index[places]].reset_index(drop=True)
    names = [name for name in cells.columns if casefold(name) != casefold(data.y.name)]
    table = _beside({"Row": report.index[places] + 1, **outcome}, cells[names])
    return named_after(leading, table, data)


def named_after(leading: int, table: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """With the name or the text that best tells a row right after so many columns."""
    naming, rest = set(map(casefold, label_columns(data)[:1])), list(table.columns[leading:])
    rest.sort(key=lambda name: casefold(name) not in naming)
    return table[[*table.columns[:leading], *rest]]


def all_predictions(rows: HeldOut) -> pd.DataFrame:
    """Each held-out row's prediction, then its cells."""
    found = rows.report.rows.reset_index(drop=True)
    found = (
        found.assign(fold=found.fold + 1)
        if rows.file is None
        else found.assign(far=rows.file.is_far)
    )
    computed = ["predicted", "residual"] if rows.report.classes is None else []
    # Without the last digits, which are only rounding.
    found = found.assign(
        **{name: found[name].map("{:.12g}".format).astype(float) for name in computed}
    )
    found = found.round({name: 6 for name in found.columns if name.startswith("share ")})
    leading = {"row": np.asarray(rows.report.index) + 1, **dict(found.items())}
    return _beside(leading, rows.table.written.loc[rows.report.index].reset_index(drop=True))


def _beside(leading: dict[str, Any], cells: pd.DataFrame) -> pd.DataFrame:
    table = pd.concat([pd.DataFrame(leading), cells], axis=1)
    return table.set_axis(unique_names(table.columns), axis="columns")
