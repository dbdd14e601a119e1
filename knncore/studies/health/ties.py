"""How often a tie, and not a majority, decides the answer."""

from dataclasses import replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.folds import sample
from knncore.limits import MAX_K
from knncore.predict.seats import has_shared_votes
from knncore.predict.trained import Trained
from knncore.space.geometry import TIE_TOLERANCE
from knncore.studies.health.inputs import MOST_SCORED, CheckInputs
from knncore.studies.health.results import Clear, Finding, Remedy

_OFTEN = 0.05
_FEWEST_TIES = 5
_MORE_KS = 20
_TITLE = "Ties seldom decide the answer"


def ties(inputs: CheckInputs) -> Finding | Clear:
    k, rows = inputs.k, sample(len(inputs.examples), MOST_SCORED)
    shared = _shared_votes(inputs, rows)
    sharing = f" In {shared:.0%} of answers, rows at the same distance share the last votes."
    if not inputs.is_classification:
        sentence = f"An average needs no tie-break.{sharing * (shared >= 0.005)}"
        return Clear(_TITLE, sentence, {"shared_votes": shared})

    ks = range(k, min(k + _MORE_KS, MAX_K, len(inputs.examples) - 1) + 1)
    tied = _tied_votes(inputs, inputs.trained, rows, ks)
    often = max(_OFTEN, (_FEWEST_TIES - 1) / len(rows))
    sentence = f"At K={k} the vote is tied for {tied[0]:.1%} of rows.{sharing * (shared >= 0.005)}"
    measures = {"tied_votes": tied[0], "shared_votes": shared}
    if tied[0] <= often:
        return Clear(_TITLE, sentence, measures)

    remedy = None
    weighted = Trained(replace(inputs.params, weights="distance"), inputs.examples)
    by_distance = _tied_votes(inputs, weighted, rows, ks[:1])[0]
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


def _tied_votes(inputs: CheckInputs, trained: Trained, rows: Ints, ks: range) -> Floats:
    leads = trained.predict_left_out(rows, ks, progress=inputs.progress).leads
    assert leads is not None
    return (leads <= TIE_TOLERANCE).mean(axis=0)


def _shared_votes(inputs: CheckInputs, rows: Ints) -> float:
    """The share of rows for which more rows tie at the K-th distance than there are votes left."""
    trained, points = inputs.trained, inputs.trained.space.points[rows]
    blocks = trained.find(points, rows, [inputs.k], inputs.progress, has_shared_votes)
    return float(np.concatenate(list(blocks)).mean())
