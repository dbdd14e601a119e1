"""Held-out predictions and their scores as tables. Rows count from 1, as in their own table."""

from typing import Any

import numpy as np
import pandas as pd

from knn_explorer.ui.text import capitalised
from knn_explorer.views.evaluate.compute import HeldOut
from knncore import Dataset
from knncore.arrays import Ints
from knncore.data.table import casefold, unique_names
from knncore.data.wording import shortened
from knncore.evaluation.diagnostics import confidence
from knncore.evaluation.estimates import compare
from knncore.evaluation.report import Report
from knncore.evaluation.scores import SCORES
from knncore.studies.similar import label_columns


def scores_table(report: Report) -> pd.DataFrame:
    """The score in use first."""
    lines = []
    for name, estimate in report.estimates.items():
        score, baseline = estimate.score, report.baselines[name]
        label, lead = capitalised(SCORES[name].label), compare(estimate, baseline)
        if report.classes is not None and score.positive is not None:
            label += f" of {shortened(report.classes[score.positive], 10)}"
        verdict = "Better" if lead.is_better else "Worse" if lead.is_worse else "Not clear"
        lines.append(
            (label, score.text(estimate.value, estimate.error), score.text(baseline.value), verdict)
        )
    return pd.DataFrame(lines, columns=["Score", "Model", "Baseline", "Verdict"])


def listed_rows(rows: HeldOut, data: Dataset, places: Ints) -> pd.DataFrame:
    """The rows at some places in the report: their names, their predictions, then their cells."""
    report = rows.report
    actual, predicted = report.actual[places], report.predicted[places]
    if report.classes is None:
        outcome = {"Actual": actual, "Predicted": predicted}
    else:
        outcome = {"Actual": report.classes[actual], "Predicted": report.classes[predicted]}
        outcome["Share"] = confidence(report)[places]
    cells = rows.table.frame.loc[report.index[places]].reset_index(drop=True)
    cells = cells[[name for name in cells.columns if casefold(name) != casefold(data.y.name)]]
    return named_first(_beside({"Row": report.index[places] + 1, **outcome}, cells), data)


def named_first(table: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """With the column that best names a row next to its number."""
    wanted = set(map(casefold, label_columns(data)[:1]))
    first = [table.columns[0], *(name for name in table.columns[1:] if casefold(name) in wanted)]
    return table[[*first, *table.columns.drop(first)]]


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
