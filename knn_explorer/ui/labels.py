"""What people read for each stable name. Links and files hold the names, so these may change."""

from knncore.predict.weighting import KERNELS
from knncore.search import ALGORITHMS as _ALGORITHMS
from knncore.space.metrics import METRICS as _METRICS
from knncore.space.scaling import SCALINGS as _SCALINGS

METRICS = {name: metric.label for name, metric in _METRICS.items()}
SCALINGS = {name: scaling.label for name, scaling in _SCALINGS.items()}
WEIGHTS = {name: kernel.label for name, kernel in KERNELS.items()}
TIE_BREAKS = {"nearest": "Nearest member", "prior": "Commoner class", "first": "Label order"}
CLASS_WEIGHTS = {"none": "Equal rows", "balanced": "Balanced"}
AGGREGATES = {"mean": "Mean", "median": "Median", "adjusted": "Adjusted mean"}
ALGORITHMS = {name: name.capitalize() for name in _ALGORITHMS} | {
    "auto": "Automatic (exact)",
    "naive": "Plain loop",
    "brute": "Brute force",
    "kd_tree": "KD-tree",
    "inverted": "Inverted index",
    "lsh": "LSH (approximate)",
}
TEXTS = {"words": "Words", "meaning": "Meaning", "characters": "Spelling"}
