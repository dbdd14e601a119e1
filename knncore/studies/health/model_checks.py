"""The checks for what holds a model back: rare classes, dominant columns and ties."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.data.wording import counted, listed, quoted
from knncore.evaluation.held_out import folds_to_fit, pooled, scored_rows
from knncore.limits import MAX_K
from knncore.predict.fitted import FittedState
from knncore.predict.params import Params
from knncore.predict.ties import has_shared_votes
from knncore.sampling import ESTIMATE_ROWS, ROUGH_ESTIMATE_ROWS, sample
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE
from knncore.space.metrics import get_metric
from knncore.space.space import Space
from knncore.studies.health.inputs import CheckInputs, Clear, Finding, Remedy
from knncore.studies.starting_point import RARE

_RARE_CLASSES = "No class is neglected"
_ENOUGH_ROWS = 10
# Class weights are advised if they raise the rare class's recall by this much.
_RECALL_GAINED = 0.1

_DOMINANCE = "No column dominates the distance"
# A few columns dominate if they make up this much, and scaling takes `_CURED_BY` off it.
_DOMINANT = 0.8
_CURED_BY = 0.25
_MOST_COLUMNS = 3
_PAIRS = 500

_TIES = "Ties seldom decide the answer"
_OFTEN = 0.05
_FEWEST_TIES = 5
# How far above the model's K to look for one with fewer ties.
_MORE_KS = 20


def rare_classes(inputs: CheckInputs) -> Finding | Clear:
    if not inputs.is_classification:
        return Clear(_RARE_CLASSES, "The target is a number, so it has no classes.")
    sizes = inputs.data.y.value_counts().sort_index().sort_values(kind="stable")
    if len(tiny := _tiny(sizes)):
        return _too_small(inputs, tiny, len(sizes) - len(tiny))

    prior = sizes.iloc[0] / sizes.sum()
    seen = f"The smallest class, {quoted(sizes.index[0])}, has {counted(sizes.iloc[0], 'row')}"
    seen += f" ({prior:.1%})"
    if prior >= RARE / len(sizes):
        return Clear(_RARE_CLASSES, f"{seen}.")
    if inputs.params.class_weight == "balanced":
        return Clear(_RARE_CLASSES, f"{seen}, and balanced class weights make up for that.")
    if inputs.params.costs or inputs.params.threshold:
        return Clear(
            _RARE_CLASSES, f"{seen}, and the costs or the threshold say how much it matters."
        )
    balanced = replace(inputs.params, class_weight="balanced")
    now, weighted = _recalls(inputs, sizes.index[:1], inputs.params, balanced)
    seen += f". The model finds {now:.0%} of them, and {weighted:.0%} with balanced class weights."
    if weighted - now < _RECALL_GAINED:
        return Clear(_RARE_CLASSES, seen)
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
    """The classes too small to score, taken smallest first until no other is both few and rare."""
    rest = sizes
    while rest.iloc[0] < min(_ENOUGH_ROWS, RARE * rest.mean()):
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
    """Each variant's recall of these classes' held-out rows."""
    whole, rare = inputs.whole, np.flatnonzero(inputs.data.y.isin(labels))
    rare = np.intersect1d(rare, scored_rows(whole.folds))
    if not len(rare):
        return [0.0] * len(variants)
    # A sample of a big table could miss them altogether.
    rows = sample(len(whole.training_data), inputs.most_rows, whole.seed)
    rows = np.union1d(rows, rare[sample(len(rare), _ENOUGH_ROWS * len(labels))])
    context = whole.take(rows).testing(np.flatnonzero(np.isin(rows, rare)))
    context = context.sampled(most_scored=ROUGH_ESTIMATE_ROWS)
    k = min(inputs.k, context.smallest_training(inputs.params))
    found = (pooled(context.predict(each, [k], progress=inputs.progress)) for each in variants)
    return [float(np.mean(each.values[:, 0] == context.truth)) for each in found]


def dominance(inputs: CheckInputs) -> Finding | Clear:
    metric, scaling = inputs.params.metric, inputs.params.scaling
    if get_metric(metric).brings_own_scale:
        return Clear(_DOMINANCE, f"{get_metric(metric).label} distance brings its own scale.")
    if len(inputs.state.space.used) < 2:
        return Clear(_DOMINANCE, "There is only one feature.")
    standard = _contributions(inputs, "standard")
    parts = standard if scaling == "standard" else _contributions(inputs, scaling)
    if names := _dominant(parts, standard):
        now, cured = parts[names].sum(), standard[names].sum()
        return Finding(
            f"{listed(names)} {'dominates' if len(names) == 1 else 'dominate'} the distance",
            f"{now:.0%} of the distance between two rows comes from {listed(names)}, so the other "
            f"features barely count. Standard scaling brings that to {cured:.0%}.",
            Remedy("Use standard scaling", model={"scaling": "standard"}),
            {"share": now, "scaled_share": cured},
            skews_scores=False,
        )
    if names := _dominant(unscaled := _contributions(inputs, "none"), standard):
        return Clear(
            _DOMINANCE,
            f"Unscaled, {listed(names)} would make up {unscaled[names].sum():.0%} of it. "
            f"As scaled now, that is {parts[names].sum():.0%}.",
        )
    return Clear(
        _DOMINANCE, f"The largest part, {parts.max():.0%}, comes from {listed([parts.idxmax()])}."
    )


def _contributions(inputs: CheckInputs, scaling: str) -> pd.Series:
    """Each feature's mean contribution to the distance between random rows."""
    params, features = inputs.params, inputs.training_data.features
    # A weight is meant to make a column count for more, so only a weight of 0 is heeded.
    dropped = {name: 0.0 for name, weight in (params.feature_weights or {}).items() if not weight}
    # A vast column sets a row's direction, which cosine's own contributions would not show.
    metric = "euclidean" if inputs.state.space.geometry.cosine else params.metric
    space = Space(features, metric, params.p, scaling, dropped, params.text, params.window)
    means = pd.Series(space.mean_contributions(features, _PAIRS), features.schema.names)
    return means.iloc[space.used]


def _dominant(parts: pd.Series, standard: pd.Series) -> list[str]:
    """The fewest columns that make up most of the distance only because of their units."""
    for count in range(1, min(_MOST_COLUMNS, len(parts) // 2) + 1):
        top = parts.nlargest(count)
        if top.sum() >= max(_DOMINANT, standard[top.index].sum() + _CURED_BY):
            return list(top.index)
    return []


@dataclass(frozen=True, eq=False)
class _Queries:
    """A fit and its queries. `own_rows` has each one's position in the training rows, or -1."""

    state: FittedState
    rows: Features
    own_rows: Ints

    @property
    def are_training_rows(self) -> bool:
        return bool(self.own_rows[0] >= 0)

    @property
    def largest_k(self) -> int:
        return len(self.state.training) - self.are_training_rows


def ties(inputs: CheckInputs) -> Finding | Clear:
    queries = _queries(inputs)
    k, rows = min(inputs.k, queries.largest_k), queries.own_rows
    shared = _shared_votes(inputs, queries, k)
    sharing = ""
    if shared >= 0.005:
        sharing = f" In {shared:.0%} of answers, rows at the same distance share the last votes."
    if not queries.are_training_rows:
        sharing += " That is on a fold that the metric didn't learn from."
    if not inputs.is_classification:
        sentence = f"An average needs no tie-break.{sharing}"
        return Clear(_TIES, sentence, {"shared_votes": shared})

    ks = range(k, min(k + _MORE_KS, MAX_K, queries.largest_k) + 1)
    tied = _tied_votes(inputs, queries, ks)
    often = max(_OFTEN, (_FEWEST_TIES - 1) / len(rows))
    sentence = f"At K={k} the vote is tied for {tied[0]:.1%} of rows.{sharing}"
    measures = {"tied_votes": tied[0], "shared_votes": shared}
    if tied[0] <= often:
        return Clear(_TIES, sentence, measures)

    remedy = None
    weighted = FittedState(replace(inputs.params, weights="distance"), queries.state.training)
    by_distance = _tied_votes(inputs, replace(queries, state=weighted), ks[:1])[0]
    seldom_tied = np.flatnonzero(tied <= often)
    if by_distance <= often and not (len(seldom_tied) and seldom_tied[0] == 1):
        remedy = Remedy("Weigh by distance", model={"weights": "distance"})
        sentence += f" Weighing neighbours by distance leaves {by_distance:.1%} of votes tied."
    elif len(seldom_tied):
        remedy = Remedy(f"Use K={ks[seldom_tied[0]]}", model={"n_neighbors": ks[seldom_tied[0]]})
        sentence += f" K={ks[seldom_tied[0]]} leaves {tied[seldom_tied[0]]:.1%} of votes tied."
    else:
        sentence += " No nearby K helps: the features don't tell these rows apart."
    return Finding("Ties often decide the answer", sentence, remedy, measures, skews_scores=False)


def _queries(inputs: CheckInputs) -> _Queries:
    """Training rows, unless the metric has learned from their targets: then one fold's."""
    training_data, params = inputs.training_data, inputs.params
    if not get_metric(params.metric).supervised:
        rows = sample(len(training_data), ESTIMATE_ROWS)
        return _Queries(inputs.state, training_data.features.take(rows), rows)
    fold = folds_to_fit(training_data, inputs.context.folds[-1], params)[-1]
    state = FittedState(params, training_data.take(np.asarray(fold.train)), inputs.progress)
    return _Queries(state, training_data.features.take(fold.test), np.full(len(fold.test), -1))


def _tied_votes(inputs: CheckInputs, queries: _Queries, ks: range) -> Floats:
    if queries.are_training_rows:
        margins = queries.state.predict_left_out(
            queries.own_rows, ks, progress=inputs.progress
        ).margins
    else:
        margins = queries.state.predict(queries.rows, ks, progress=inputs.progress).margins
    assert margins is not None
    return (margins <= TIE_TOLERANCE).mean(axis=0)


def _shared_votes(inputs: CheckInputs, queries: _Queries, k: int) -> float:
    """The fraction of queries with more rows tied at the K-th distance than votes left."""
    points = queries.state.space.transform(queries.rows)
    blocks = queries.state.find(points, queries.own_rows, [k], inputs.progress, has_shared_votes)
    return float(np.concatenate(list(blocks)).mean())
