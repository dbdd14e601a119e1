"""The data and its health in sentences, as plain text."""

import pandas as pd

from knn_explorer.ui.text import joined
from knncore import Dataset
from knncore.data.wording import counted, quoted, span
from knncore.space.encoders import CYCLE_NAMES, varying_cycles
from knncore.studies.health import Health
from knncore.studies.series import Series


def shape_sentence(data: Dataset, series: Series | None = None) -> str:
    classes = f" ({data.y.nunique()} classes)" if data.task == "classification" else ""
    left_out = f", with {counted(len(data.left_out), 'column')} left out" if data.left_out else ""
    purpose = f"predict {quoted(data.target)}{classes}" if data.has_target else "compare them by"
    shape = f"{counted(len(data.X), 'row')} and {counted(data.X.shape[1], 'feature')}"
    if series is not None:
        shape = f"{len(data.X):,} series of {len(series.names):,} steps"
        if series.others:
            shape += f" and {counted(len(series.others), 'other feature')}"
    return f"{shape} to {purpose}{left_out}."


def health_sentence(health: Health) -> str:
    if not health.findings:
        return f"{health.summary}."
    return f"{counted(len(health.findings), 'thing')} here could fool you."


def sampling_sentence(health: Health) -> str:
    if not health.rows_scored:
        return "The other checks are of scores, which need a target."
    method = "Effects are measured on the validation's own folds"
    if health.rows_used < health.rows:
        return (
            f"Counts come from all {health.rows:,} rows. {method}, on a sample of "
            f"{health.rows_used:,}, of which {health.rows_scored:,} are scored."
        )
    if health.rows_scored < health.rows:
        return f"{method}, scoring {health.rows_scored:,} of the {health.rows:,} rows."
    return f"{method}, on all {health.rows:,} rows."


def column_sentence(summary: pd.Series) -> str:
    parts = [counted(int(summary["distinct"]), "distinct value")]
    if pd.notna(summary["least"]) and summary["distinct"] > 1:
        parts[0] += f" from {span(summary['least'], summary['most'])}"
    if summary["missing"]:
        parts.append(counted(int(summary["missing"]), "missing value"))
    return ", ".join(parts)


def date_sentence(days: pd.Series) -> str:
    cycles = (CYCLE_NAMES[cycle] for cycle in varying_cycles(days.to_numpy()))
    return f"Compared by {joined(['trend', *cycles])}."
