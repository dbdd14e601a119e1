"""Files and built-in sets, made into a Dataset."""

from knncore.data.built_in import BUILT_IN, BuiltIn, load_dataset
from knncore.data.dataset import Dataset, naming_columns
from knncore.data.dates import date_columns
from knncore.data.generated import Truth
from knncore.data.kinds import Kind
from knncore.data.reading import read_table
from knncore.data.reading.refusals import EncodingError, SheetError
from knncore.data.schema import Schema, column_kinds, conform
from knncore.data.table import Table
from knncore.data.target import Task, guess_target, infer_task

__all__ = [
    "BUILT_IN",
    "BuiltIn",
    "Dataset",
    "EncodingError",
    "Kind",
    "Schema",
    "SheetError",
    "Table",
    "Task",
    "Truth",
    "column_kinds",
    "conform",
    "date_columns",
    "guess_target",
    "infer_task",
    "load_dataset",
    "naming_columns",
    "read_table",
]
