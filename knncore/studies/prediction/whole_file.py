"""From a fitted model and a file of new rows to the table that the Predict page gives."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from knncore.data import Dataset, Table
from knncore.data.reading.source import Source, load
from knncore.data.writing import write_csv
from knncore.errors import KNNError
from knncore.evaluation.validation import Validation
from knncore.files import written_whole
from knncore.predict.estimators import KNNModel
from knncore.predict.intervals import LEVEL
from knncore.predict.saving import as_fitted, check_is_current, training_data
from knncore.predict.tables import has_names
from knncore.progress import Progress
from knncore.studies.prediction.fitted import calibrate_for, measured
from knncore.studies.prediction.many_rows import FilePredictions, predict_table
from knncore.studies.prediction.new_files import read_new_rows

_NOT_CSV = {".parquet", ".xlsx", ".xls", ".json", ".gz", ".zip", ".knn"}


def predict_file(
    model: KNNModel,
    source: Source,
    data: Dataset | None = None,
    validation: Validation | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    level: float = LEVEL,
    progress: Progress | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """The file's rows with their predictions, intervals and flags, also written to `output`.

    `data` is what the model was fitted on, and `validation` gives the groups or times that
    intervals respect. A loaded model needs neither. `reading` has `read_table`'s overrides.
    """
    if output is not None:
        check_output(Path(output), source)
    with nullcontext() if output is None else written_whole(output) as file:
        table, found = read_and_predict(model, source, data, validation, level, progress, **reading)
        whole = found.table()
        if file is not None:
            write_csv(whole, file, table)
    return whole


def read_and_predict(
    model: KNNModel,
    source: Source,
    data: Dataset | None = None,
    validation: Validation | None = None,
    level: float = LEVEL,
    progress: Progress | None = None,
    **reading: Any,
) -> tuple[Table, FilePredictions]:
    """The file as it was read, and its predictions."""
    check_is_current(model)
    if not isinstance(model, KNNModel):
        raise KNNError("The model has no target to predict. Choose one in the app, and save again.")
    if sparse.issparse(model._table):
        raise KNNError(
            "The model was fitted on a sparse matrix, which has no columns to find in a file. "
            "Give a matrix to load_model(path).predict."
        )
    model, data = as_fitted(model), data or training_data(model)
    if validation is not None:
        calibrate_for(model, data, validation)
    name = Path(source).name if isinstance(source, str | os.PathLike) else ""
    table = named = read_new_rows(load(source, name)[0], name, data, **reading)
    if not has_names(model._table) and table.frame.shape[1] == data.X.shape[1]:
        named = replace(table, frame=table.frame.set_axis(data.X.columns, axis="columns"))
    found = predict_table(measured(model), named, data, model.n_neighbors, progress, level)
    return table, replace(found, own=table.frame)


def check_output(output: Path, *inputs: Source) -> None:
    paths = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise KNNError(f"The output, '{output}', is also an input. Choose another name.")
    if output.suffix.lower() in _NOT_CSV:
        raise KNNError(f"The output is CSV, but is named '{output.name}'. End its name in .csv.")
