"""How often a tie, and not a majority, decides the answer."""

from dataclasses import replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.limits import MAX_K
from knncore.predict.trained import Trained
from knncore.space.geometry import TIE_TOLERANCE
from knncore.studies.health.checkup import Checkup
from knncore.studies.health.results import Clear, Finding, Remedy

_OFTEN = 0.05
_FEWEST_TIES = 5
_MORE_KS = 20
_TITLE = "Ties seldom decide the answer"


def ties(checkup: Checkup) -> Finding | Clear:
    k, rows = checkup.k, checkup.scored(len(checkup.rows))
    shared = _shared_seats(checkup, rows)
    seats = f" In {shared:.0%} of answers, rows at the same distance share the last seats."
    if not checkup.is_classification:
        sentence = f"An average needs no tie-break.{seats * (shared >= 0.005)}"
        return Clear(_TITLE, sentence, {"shared_seats": shared})

    ks = range(k, min(k + _MORE_KS, MAX_K, len(checkup.rows) - 1) + 1)
    tied = _tied_votes(checkup, checkup.trained, rows, ks)
    often = max(_OFTEN, (_FEWEST_TIES - 1) / len(rows))
    sentence = f"At K={k} the vote is tied for {tied[0]:.1%} of rows.{seats * (shared >= 0.005)}"
    measures = {"tied_votes": tied[0], "shared_seats": shared}
    if tied[0] <= often:
        return Clear(_TITLE, sentence, measures)

    remedy = None
    weighted = Trained(replace(checkup.params, weights="distance"), checkup.examples)
    by_distance = _tied_votes(checkup, weighted, rows, ks[:1])[0]
    calm = np.flatnonzero(tied <= often)
    if by_distance <= often and not (len(calm) and calm[0] == 1):
        remedy = Remedy("Weigh by distance", model={"weights": "distance"})
        sentence += f" Weighing neighbours by distance leaves {by_distance:.1%} of votes tied."
    elif len(calm):
        remedy = Remedy(f"Use K={ks[calm[0]]}", model={"n_neighbors": ks[calm[0]]})
        sentence += f" K={ks[calm[0]]} leaves {tied[calm[0]]:.1%} of votes tied."
    else:
        sentence += " No nearby K helps: the features don't tell these rows apart."
    return Finding("Ties often decide the answer", sentence, remedy, measures)


def _tied_votes(checkup: Checkup, trained: Trained, rows: Ints, ks: range) -> Floats:
    leads = checkup.left_out(trained, rows, ks).leads
    assert leads is not None
    return (leads <= TIE_TOLERANCE).mean(axis=0)


def _shared_seats(checkup: Checkup, rows: Ints) -> float:
    """The share of rows for which more rows tie at the K-th distance than there are seats."""
    trained, k = checkup.trained, checkup.k
    crowded = sum(
        int((np.add.reduceat(found.group_counts[found.groups], found.starts[:-1]) > k + 1).sum())
        for found in trained.find(trained.space.points[rows], rows, [k], checkup.still_working)
    )
    return crowded / len(rows)
