"""Classes too small to learn, or small enough to be outvoted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from knncore.data.wording import counted, listed, quoted
from knncore.evaluation.folds import sample
from knncore.evaluation.held_out import pooled, scored_rows
from knncore.predict.params import Params
from knncore.studies.health.inputs import CheckInputs
from knncore.studies.health.results import Clear, Finding, Remedy

_ENOUGH_ROWS = 10
_OF_AN_EVEN_SHARE = 0.6
_RECALL_GAINED = 0.1
_MOST_RARE_ROWS = 1_000
_TITLE = "No class is neglected"


def rare_classes(inputs: CheckInputs) -> Finding | Clear:
    if not inputs.is_classification:
        return Clear(_TITLE, "The target is a number, so it has no classes.")
    sizes = inputs.data.y.value_counts().sort_index().sort_values(kind="stable")
    if len(tiny := _tiny(sizes)):
        return _too_small(inputs, tiny, len(sizes) - len(tiny))

    share = sizes.iloc[0] / sizes.sum()
    seen = f"The smallest class, {quoted(sizes.index[0])}, has {counted(sizes.iloc[0], 'row')}"
    seen += f" ({share:.1%})"
    if share >= _OF_AN_EVEN_SHARE / len(sizes):
        return Clear(_TITLE, f"{seen}.")
    if inputs.params.class_weight == "balanced":
        return Clear(_TITLE, f"{seen}, and balanced class weights make up for that.")
    if inputs.params.costs or inputs.params.threshold:
        return Clear(_TITLE, f"{seen}, and the costs or the threshold say how much it matters.")
    balanced = replace(inputs.params, class_weight="balanced")
    now, weighted = _recalls(inputs, sizes.index[:1], inputs.params, balanced)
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
        skews_scores=False,
    )


def _tiny(sizes: pd.Series) -> pd.Series:
    """The smallest classes, up to where those that are left are fit to stand together."""
    rest = sizes
    while rest.iloc[0] < min(_ENOUGH_ROWS, _OF_AN_EVEN_SHARE * rest.mean()):
        rest = rest[rest > rest.iloc[0]]
    return sizes.iloc[: len(sizes) - len(rest)]


def _too_small(inputs: CheckInputs, tiny: pd.Series, others: int) -> Finding:
    (recall,) = _recalls(inputs, tiny.index, inputs.params)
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
        skews_scores=False,
    )


def _recalls(inputs: CheckInputs, labels: pd.Index, *variants: Params) -> list[float]:
    """The share of these classes' held-out rows that each variant gets right."""
    whole, rare = inputs.whole, np.flatnonzero(inputs.data.y.isin(labels))
    rare = np.intersect1d(rare, scored_rows(whole.folds))
    if not len(rare):
        return [0.0] * len(variants)
    # A sample of a big table could miss them altogether.
    rows = sample(len(whole.examples), inputs.most_rows, whole.seed)
    rows = np.union1d(rows, rare[sample(len(rare), _ENOUGH_ROWS * len(labels))])
    context = whole.take(rows).testing(np.flatnonzero(np.isin(rows, rare)))
    context = context.sampled(most_scored=_MOST_RARE_ROWS)
    k = min(inputs.k, context.smallest_training(inputs.params))
    found = (pooled(context.predict(each, [k], progress=inputs.progress)) for each in variants)
    return [float(np.mean(each.values[:, 0] == context.truth)) for each in found]
