"""How often a tie, and not a majority, decides the answer."""

from dataclasses import dataclass, replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.folds import sample
from knncore.evaluation.held_out import folds_to_fit
from knncore.limits import MAX_K
from knncore.predict.seats import has_shared_votes
from knncore.predict.trained import Trained
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE
from knncore.space.metrics import get_metric
from knncore.studies.health.inputs import MOST_SCORED, CheckInputs
from knncore.studies.health.results import Clear, Finding, Remedy

_OFTEN = 0.05
_FEWEST_TIES = 5
_MORE_KS = 20
_TITLE = "Ties seldom decide the answer"


@dataclass(frozen=True, eq=False)
class _Asked:
    """A fit, and the rows put to it. `own_rows` has each one's place in its training, or -1."""

    trained: Trained
    rows: Features
    own_rows: Ints

    @property
    def are_training_rows(self) -> bool:
        return bool(self.own_rows[0] >= 0)

    @property
    def largest_k(self) -> int:
        return len(self.trained.training) - self.are_training_rows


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
        return Clear(_TITLE, sentence, {"shared_votes": shared})

    ks = range(k, min(k + _MORE_KS, MAX_K, asked.largest_k) + 1)
    tied = _tied_votes(inputs, asked, ks)
    often = max(_OFTEN, (_FEWEST_TIES - 1) / len(rows))
    sentence = f"At K={k} the vote is tied for {tied[0]:.1%} of rows.{sharing}"
    measures = {"tied_votes": tied[0], "shared_votes": shared}
    if tied[0] <= often:
        return Clear(_TITLE, sentence, measures)

    remedy = None
    weighted = Trained(replace(inputs.params, weights="distance"), asked.trained.training)
    by_distance = _tied_votes(inputs, replace(asked, trained=weighted), ks[:1])[0]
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
    examples, params = inputs.examples, inputs.params
    if not get_metric(params.metric).supervised:
        rows = sample(len(examples), MOST_SCORED)
        return _Asked(inputs.trained, examples.features.take(rows), rows)
    fold = folds_to_fit(examples, inputs.context.folds[-1], params)[-1]
    trained = Trained(params, examples.take(np.asarray(fold.train)), inputs.progress)
    return _Asked(trained, examples.features.take(fold.test), np.full(len(fold.test), -1))


def _tied_votes(inputs: CheckInputs, asked: _Asked, ks: range) -> Floats:
    if asked.are_training_rows:
        leads = asked.trained.predict_left_out(asked.own_rows, ks, progress=inputs.progress).leads
    else:
        leads = asked.trained.predict(asked.rows, ks, progress=inputs.progress).leads
    assert leads is not None
    return (leads <= TIE_TOLERANCE).mean(axis=0)


def _shared_votes(inputs: CheckInputs, asked: _Asked, k: int) -> float:
    """The share of rows for which more rows tie at the K-th distance than there are votes left."""
    points = asked.trained.space.transform(asked.rows)
    blocks = asked.trained.find(points, asked.own_rows, [k], inputs.progress, has_shared_votes)
    return float(np.concatenate(list(blocks)).mean())
