"""Classes too small to learn, or small enough to be outvoted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from knncore.data.wording import counted, listed, quoted
from knncore.evaluation.folds import sample
from knncore.predict.params import Params
from knncore.predict.trained import Trained
from knncore.studies.health.checkup import Checkup
from knncore.studies.health.results import Clear, Finding, Remedy

_ENOUGH_ROWS = 10
_OF_AN_EVEN_SHARE = 0.6
_RECALL_GAINED = 0.1
_MOST_RARE_ROWS = 1_000
_TITLE = "No class is neglected"


def rare_classes(checkup: Checkup) -> Finding | Clear:
    if not checkup.is_classification:
        return Clear(_TITLE, "The target is an amount, so it has no classes.")
    sizes = checkup.data.y.value_counts().sort_index().sort_values(kind="stable")
    if len(tiny := _tiny(sizes)):
        return _too_small(checkup, tiny, len(sizes) - len(tiny))

    share = sizes.iloc[0] / sizes.sum()
    seen = f"The smallest class, {quoted(sizes.index[0])}, has {counted(sizes.iloc[0], 'row')}"
    seen += f" ({share:.1%})"
    if share >= _OF_AN_EVEN_SHARE / len(sizes):
        return Clear(_TITLE, f"{seen}.")
    if checkup.params.class_weight == "balanced":
        return Clear(_TITLE, f"{seen}, and balanced class weights make up for that.")
    balanced = replace(checkup.params, class_weight="balanced")
    now, weighted = _recalls(checkup, sizes.index[:1], checkup.params, balanced)
    seen += f". The model finds {now:.0%} of them, and {weighted:.0%} with balanced class weights."
    if weighted - now < _RECALL_GAINED:
        return Clear(_TITLE, seen)
    return Finding(
        f"{quoted(sizes.index[0])} is outvoted",
        seen,
        Remedy(
            "Balance the classes", model={"class_weight": "balanced"}, scoring="balanced_accuracy"
        ),
        {"recall": now, "balanced_recall": weighted},
    )


def _tiny(sizes: pd.Series) -> pd.Series:
    """The smallest classes, up to where those that are left are fit to stand together."""
    rest = sizes
    while rest.iloc[0] < min(_ENOUGH_ROWS, _OF_AN_EVEN_SHARE * rest.mean()):
        rest = rest[rest > rest.iloc[0]]
    return sizes.iloc[: len(sizes) - len(rest)]


def _too_small(checkup: Checkup, tiny: pd.Series, others: int) -> Finding:
    (recall,) = _recalls(checkup, tiny.index, checkup.params)
    is_one, rows = len(tiny) == 1, int(tiny.sum())
    sentence = (
        f"{listed(tiny.index)} {'has' if is_one else 'have between them'} only "
        f"{counted(rows, 'row')}, too few to score reliably: one row can swing a fold. The model "
        f"gets {round(recall * rows)} of the {rows} right."
    )
    label = f"Drop {'that class' if is_one else f'those {len(tiny)} classes'}"
    remedy = Remedy(label, {"min_class_rows": int(tiny.max()) + 1})
    if others < 2:
        sentence += " Dropping them would leave one class, so only more rows will help."
    return Finding(
        "A class has very few rows" if is_one else f"{len(tiny)} classes have very few rows",
        sentence,
        remedy if others >= 2 else None,
        {"rows": rows, "recall": recall},
    )


def _recalls(checkup: Checkup, labels: pd.Index, *variants: Params) -> list[float]:
    """The share of these classes' rows that each params gets right, by leave-one-out."""
    is_rare = checkup.data.y.isin(labels).to_numpy()
    # A sample of a big table could miss them altogether.
    rare = np.flatnonzero(is_rare)
    rows = np.union1d(checkup.rows, rare[sample(len(rare), _ENOUGH_ROWS * len(labels))])
    examples, scored = checkup.examples_of(rows), np.flatnonzero(is_rare[rows])
    scored = scored[sample(len(scored), _MOST_RARE_ROWS)]
    answers = (checkup.left_out(Trained(each, examples), scored, [checkup.k]) for each in variants)
    return [float(np.mean(each.values[:, 0] == examples.targets[scored])) for each in answers]
