"""Exact nearest neighbours, with one search for every K."""

from knncore.data import Dataset, load_dataset, read_table
from knncore.errors import KNNError
from knncore.evaluation.headline import headline
from knncore.evaluation.picks import Pick
from knncore.evaluation.report import evaluate
from knncore.evaluation.sweep import sweep_k
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNClassifier, KNNRegressor
from knncore.predict.files import predict_file
from knncore.predict.imputer import KNNImputer
from knncore.predict.nearest_neighbors import NearestNeighbors
from knncore.predict.saving import load_model, save_model
from knncore.search import build_index
from knncore.studies.picking import rescore
from knncore.studies.tuning import Stop, tune

__all__ = [
    "Dataset",
    "KNNClassifier",
    "KNNError",
    "KNNImputer",
    "KNNRegressor",
    "NearestNeighbors",
    "Pick",
    "Stop",
    "Validation",
    "build_index",
    "evaluate",
    "headline",
    "load_dataset",
    "load_model",
    "predict_file",
    "read_table",
    "rescore",
    "save_model",
    "sweep_k",
    "tune",
]
