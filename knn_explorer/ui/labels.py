"""What people read for each stable name. Links and files hold the names, so these may change."""

from knncore import Validation
from knncore.evaluation.validation import REPEATS
from knncore.predict.weighting import KERNELS
from knncore.search import ALGORITHMS as _ALGORITHMS
from knncore.space.metrics import METRICS as _METRICS
from knncore.space.scaling import SCALINGS as _SCALINGS

METRICS = {name: metric.label for name, metric in _METRICS.items()}
SCALINGS = {name: scaling.label for name, scaling in _SCALINGS.items()}
WEIGHTS = {name: kernel.label for name, kernel in KERNELS.items()}
TIE_BREAKS = {"nearest": "Nearest member", "prior": "Commoner class", "first": "Label order"}
CLASS_WEIGHTS = {"none": "Equal rows", "balanced": "Balanced"}
AGGREGATES = {"mean": "Mean", "median": "Median"}
ALGORITHMS = {name: name.capitalize() for name in _ALGORITHMS} | {
    "auto": "Automatic (exact)",
    "naive": "Plain loop",
    "brute": "Brute force",
    "kd_tree": "KD-tree",
    "inverted": "Inverted lists",
    "lsh": "LSH (approximate)",
}
VALIDATIONS = {
    "folds": "Shuffled folds",
    "repeated": "Repeated folds",
    "loo": "Leave-one-out",
    "split": "One split, shuffled",
    "ordered_split": "One split, in file order",
    "time": "Folds in time order",
    "groups": "Folds by group",
}


def validation_text(validation: Validation) -> str:
    """A phrase such as "5 shuffled folds". It may hold a column's name, so escape it."""
    folds, test = validation.folds, round(100 * validation.test_share)
    return {
        "folds": f"{folds} shuffled folds",
        "repeated": f"{folds} shuffled folds, repeated {REPEATS} times",
        "loo": "leave-one-out",
        "split": f"one shuffled {100 - test}/{test} split",
        "ordered_split": f"one {100 - test}/{test} split in file order",
        "time": f"{folds} folds in {'file order' if validation.column is None else 'time order'}, "
        "each trained on the rows before it",
        "groups": f"up to {folds} folds that keep each {validation.column} together",
    }[validation.method]
