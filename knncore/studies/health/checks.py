"""The checks for missing codes, dependent rows, rare classes, dominant columns and ties."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.data.missing_codes import find_missing_codes
from knncore.data.wording import counted, listed, number, quoted
from knncore.evaluation.dependence import find_dependence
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

_ENOUGH_ROWS = 10
_OF_AN_EVEN_SHARE = 0.6
_RECALL_GAINED = 0.1
_RARE_CLASSES = "No class is neglected"

_DOMINANT = 0.8
_CURED_BY = 0.25
_MOST_COLUMNS = 3
_PAIRS = 500
_DOMINANCE = "No column dominates the distance"

_OFTEN = 0.05
_FEWEST_TIES = 5
_MORE_KS = 20
_TIES = "Ties seldom decide the answer"


def missing_codes(inputs: CheckInputs) -> Finding | Clear:
    data = inputs.data
    earlier = data.missing_codes
    has_target = data.task == "regression" and data.target not in earlier
    columns = pd.concat([data.X, data.y], axis=1) if has_target else data.X
    found = find_missing_codes(columns, data.target)
    if not found:
        return Clear("No missing codes", "No number such as -999 stands apart from its column.")

    shifts = {name: _shift(columns[name], code.value) for name, code in found.items()}
    name = max(shifts, key=lambda name: (name == data.target, shifts[name]))
    worst, cells = found[name], sum(coded.cells for coded in found.values())
    column = columns[name]
    codes = ", ".join(f"{code:.10g}" for code in sorted({each.value for each in found.values()}))
    sentence = (
        f"{counted(cells, 'cell')} in {listed(found, 3)} {'holds' if cells == 1 else 'hold'} "
        f"{codes}, far from the other values. Taken as a measurement, that moves the mean of "
        f"{quoted(name)} from {number(column[column != worst.value].mean())} "
        f"to {number(column.mean())}."
    )
    if name == data.target:
        sentence += f" That is the target, so the remedy drops {counted(worst.cells, 'row')}."
    # A column takes one code, so one with a second can only be left out.
    twice = [name for name in found if name in earlier]
    added = {name: each.value for name, each in found.items() if name not in twice}
    changes = {
        # A given mapping is all that is read, so it must hold the codes already in use.
        "missing_codes": earlier | added if added else {},
        "kinds": dict.fromkeys(twice, "left_out"),
    }
    steps = [f"read {codes} as missing"] * bool(added)
    steps += [f"leave out {listed(twice, 2)}"] * bool(twice)
    label = " and ".join(steps)
    return Finding(
        f"{codes} looks like a code for missing",
        sentence,
        Remedy(label[0].upper() + label[1:], {key: of for key, of in changes.items() if of}),
        {"cells": cells, "columns": len(found)},
    )


def _shift(column: pd.Series, code: float) -> float:
    """How far a code moves the column's mean, in ranges of the other values."""
    others = column[column != code]
    return abs(column.mean() - others.mean()) / ((others.max() - others.min()) or 1)


def repeats(inputs: CheckInputs) -> Finding | Clear:
    if (copies := find_dependence(inputs.data).copies) is None:
        return Clear("No copies", "Too few rows repeat another, beyond chance, to move a score.")
    title = f"{counted(copies.count, 'row')} are repeats"
    seen = (
        f"{copies.count:,} of {len(inputs.data.y):,} rows repeat another in every cell that counts"
    )
    drop = Remedy(f"Drop {counted(copies.count, 'repeat')}", {"drop_repeats": True})
    if _is_ignored(inputs, "copies"):
        sentence = f"{seen}, so a held-out row can find its own copy."
        return replace(_ignored(inputs, title, sentence), remedy=drop)
    return Finding(
        title,
        f"{seen}. No row is scored against its own copy, but each copy still has a vote.",
        drop,
        {"repeats": copies.count},
        skews_scores=False,
    )


def groups(inputs: CheckInputs) -> Finding | Clear:
    found, title = find_dependence(inputs.data), "No group of rows is split"
    if found.group_column is None:
        return Clear(title, "No column ties rows to one person or thing in a way that flatters.")
    name = quoted(found.group_column)
    if _is_ignored(inputs, "groups"):
        sentence = f"Rows with the same {name} are alike, so a held-out row can find its fellows."
        return _ignored(inputs, f"The folds split each {name}", sentence)
    if found.group_column not in inputs.data.X:
        return Clear(title, f"The rows of each {name} stay in one fold.")
    return Finding(
        f"{name} acts as an ID",
        f"The rows of each {name} stay in one fold. It is also a feature, which says nothing of "
        "a new one.",
        Remedy(f"Leave out {name}", {"kinds": {found.group_column: "left_out"}}),
        skews_scores=False,
    )


def time_order(inputs: CheckInputs) -> Finding | Clear:
    found, title = find_dependence(inputs.data), "Time order is no trap"
    if found.rows.times is None:
        return Clear(title, "No date or time orders the rows in a way that flatters.")
    if not _is_ignored(inputs, "time"):
        return Clear(title, "Each model is tested on rows that come after those it trains on.")
    sentence = (
        f"The rows change with {quoted(found.time_column)}, and the folds train on the future."
    )
    return _ignored(inputs, "The data drifts with time", sentence)


def _is_ignored(inputs: CheckInputs, what: str) -> bool:
    return what in find_dependence(inputs.data).ignored_by(inputs.whole.folds)


def _ignored(inputs: CheckInputs, title: str, sentence: str) -> Finding:
    """The validation ignores something that the automatic one would respect."""
    automatic = replace(inputs.validation, method="auto", column=None)
    claimed = inputs.scored(inputs.context)
    honest = inputs.scored(replace(inputs, validation=automatic).context)
    score = inputs.context.score
    return Finding(
        title,
        f"{sentence} At K={inputs.k} the {score.label} is {score.text(claimed)}, against "
        f"{score.text(honest)} on {automatic.describe(inputs.data)}.",
        Remedy("Validate automatically", validation=automatic),
        {"with": claimed, "without": honest},
    )


def rare_classes(inputs: CheckInputs) -> Finding | Clear:
    if not inputs.is_classification:
        return Clear(_RARE_CLASSES, "The target is a number, so it has no classes.")
    sizes = inputs.data.y.value_counts().sort_index().sort_values(kind="stable")
    if len(tiny := _tiny(sizes)):
        return _too_small(inputs, tiny, len(sizes) - len(tiny))

    share = sizes.iloc[0] / sizes.sum()
    seen = f"The smallest class, {quoted(sizes.index[0])}, has {counted(sizes.iloc[0], 'row')}"
    seen += f" ({share:.1%})"
    if share >= _OF_AN_EVEN_SHARE / len(sizes):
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
    standard = _shares(inputs, "standard")
    shares = standard if scaling == "standard" else _shares(inputs, scaling)
    if names := _dominant(shares, standard):
        now, cured = shares[names].sum(), standard[names].sum()
        return Finding(
            f"{listed(names)} {'dominates' if len(names) == 1 else 'dominate'} the distance",
            f"{now:.0%} of the distance between two rows comes from {listed(names)}, so the other "
            f"features barely count. Standard scaling brings that to {cured:.0%}.",
            Remedy("Use standard scaling", model={"scaling": "standard"}),
            {"share": now, "scaled_share": cured},
            skews_scores=False,
        )
    if names := _dominant(unscaled := _shares(inputs, "none"), standard):
        return Clear(
            _DOMINANCE,
            f"Unscaled, {listed(names)} would make up {unscaled[names].sum():.0%} of it. "
            f"As scaled now, that is {shares[names].sum():.0%}.",
        )
    return Clear(
        _DOMINANCE, f"The largest part, {shares.max():.0%}, comes from {listed([shares.idxmax()])}."
    )


def _shares(inputs: CheckInputs, scaling: str) -> pd.Series:
    """Each feature's mean share of the distance between random rows."""
    params, features = inputs.params, inputs.training_data.features
    # A weight is meant to make a column count for more, so only a weight of 0 is heeded.
    dropped = {name: 0.0 for name, weight in (params.feature_weights or {}).items() if not weight}
    # A vast column sets a row's direction, which cosine's own shares would not show.
    metric = "euclidean" if inputs.state.space.geometry.cosine else params.metric
    space = Space(features, metric, params.p, scaling, dropped, params.text)
    first, second = np.random.default_rng(0).integers(len(features), size=(2, _PAIRS))
    shares = space.contributions(features.take(first), features.take(second)).sum(axis=0)
    return pd.Series(shares / (shares.sum() or 1), features.schema.names).iloc[space.used]


def _dominant(shares: pd.Series, standard: pd.Series) -> list[str]:
    """The fewest columns that make up most of the distance only because of their units."""
    for count in range(1, min(_MOST_COLUMNS, len(shares) // 2) + 1):
        top = shares.nlargest(count)
        if top.sum() >= max(_DOMINANT, standard[top.index].sum() + _CURED_BY):
            return list(top.index)
    return []


@dataclass(frozen=True, eq=False)
class _Asked:
    """A fit, and the rows put to it. `own_rows` has each one's place in its training, or -1."""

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
    asked = _asked(inputs)
    k, rows = min(inputs.k, asked.largest_k), asked.own_rows
    shared = _shared_votes(inputs, asked, k)
    sharing = f" In {shared:.0%} of answers, rows at the same distance share the last votes."
    sharing *= shared >= 0.005
    if not asked.are_training_rows:
        sharing += " That is on a fold that the metric didn't learn from."
    if not inputs.is_classification:
        sentence = f"An average needs no tie-break.{sharing}"
        return Clear(_TIES, sentence, {"shared_votes": shared})

    ks = range(k, min(k + _MORE_KS, MAX_K, asked.largest_k) + 1)
    tied = _tied_votes(inputs, asked, ks)
    often = max(_OFTEN, (_FEWEST_TIES - 1) / len(rows))
    sentence = f"At K={k} the vote is tied for {tied[0]:.1%} of rows.{sharing}"
    measures = {"tied_votes": tied[0], "shared_votes": shared}
    if tied[0] <= often:
        return Clear(_TIES, sentence, measures)

    remedy = None
    weighted = FittedState(replace(inputs.params, weights="distance"), asked.state.training)
    by_distance = _tied_votes(inputs, replace(asked, state=weighted), ks[:1])[0]
    calm = np.flatnonzero(tied <= often)
    if by_distance <= often and not (len(calm) and calm[0] == 1):
        remedy = Remedy("Weigh by distance", model={"weights": "distance"})
        sentence += f" Weighing neighbours by distance leaves {by_distance:.1%} of votes tied."
    elif len(calm):
        remedy = Remedy(f"Use K={ks[calm[0]]}", model={"n_neighbors": ks[calm[0]]})
        sentence += f" K={ks[calm[0]]} leaves {tied[calm[0]]:.1%} of votes tied."
    else:
        sentence += " No nearby K helps: the features don't tell these rows apart."
    return Finding("Ties often decide the answer", sentence, remedy, measures, skews_scores=False)


def _asked(inputs: CheckInputs) -> _Asked:
    """Training rows, unless the metric has learned from their targets: then one fold's."""
    training_data, params = inputs.training_data, inputs.params
    if not get_metric(params.metric).supervised:
        rows = sample(len(training_data), ESTIMATE_ROWS)
        return _Asked(inputs.state, training_data.features.take(rows), rows)
    fold = folds_to_fit(training_data, inputs.context.folds[-1], params)[-1]
    state = FittedState(params, training_data.take(np.asarray(fold.train)), inputs.progress)
    return _Asked(state, training_data.features.take(fold.test), np.full(len(fold.test), -1))


def _tied_votes(inputs: CheckInputs, asked: _Asked, ks: range) -> Floats:
    if asked.are_training_rows:
        leads = asked.state.predict_left_out(asked.own_rows, ks, progress=inputs.progress).margins
    else:
        leads = asked.state.predict(asked.rows, ks, progress=inputs.progress).margins
    assert leads is not None
    return (leads <= TIE_TOLERANCE).mean(axis=0)


def _shared_votes(inputs: CheckInputs, asked: _Asked, k: int) -> float:
    """The share of rows for which more rows tie at the K-th distance than there are votes left."""
    points = asked.state.space.transform(asked.rows)
    blocks = asked.state.find(points, asked.own_rows, [k], inputs.progress, has_shared_votes)
    return float(np.concatenate(list(blocks)).mean())
