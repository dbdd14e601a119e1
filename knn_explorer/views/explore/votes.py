"""Who votes at a probe or for a row, how much, and with what result, as the browser takes it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knn_explorer.ui.scene import Legend
from knncore.data.wording import counted, number, quoted
from knncore.studies.probe import Decider, Neighbourhood

_TALLY_LINES = 4
_DECIDERS: dict[Decider, str] = {
    "votes": "",
    "tie_rule": ", by the tie rule",
    "kernel": ", as nearer votes weigh more",
    "threshold": ", by the threshold",
    "costs": ", for its lower expected cost",
    "class_weights": ", by the class weights (×)",
}


def votes_at(
    near: Neighbourhood, step: int, legend: Legend, subject: str, amount: Callable[[float], str]
) -> dict[str, Any]:
    """At the K in this position. `amount` writes a value of the target."""
    k, voters, tied = near.ks[step], int(near.voters[step]), int(near.tied[step])
    prediction = near.predictions.values[0, step]
    if near.spreads is None:
        answer = quoted(legend.looks[prediction].name) + _DECIDERS[near.decided_by(step)]
    else:
        answer, (least, most) = amount(prediction), near.spreads[step]
        if voters > 1:
            answer += f", from neighbours of {amount(least)} to {amount(most)}"
    details = f"Neighbour {k} is {number(near.radii[step])} away."
    if tied:
        details += f" {tied:,} rows tie there, and share {counted(k - voters + tied, 'vote')}."
    return {
        "voters": near.rows[:voters].tolist(),
        "weights": near.weights[step].round(2).tolist(),
        "firstTied": voters - tied,
        "answer": f"{subject} gets {answer}.",
        "details": details,
        "tally": _tally(near, step),
    }


def _tally(near: Neighbourhood, step: int) -> list[dict[str, Any]]:
    """A line for each class with a vote. Where they don't fit, the last line sums the others."""
    if (
        near.votes is None
        or near.class_weights is None
        or near.predictions.weighted_probabilities is None
    ):
        return []
    votes, shares = near.votes[step], near.predictions.weighted_probabilities[0, step]
    winner = near.predictions.values[0, step]
    ranked = sorted(
        {winner.item(), *np.flatnonzero(votes).tolist()}, key=lambda at: (at != winner, -shares[at])
    )
    # The class with the most votes keeps its line even where weights made it lose.
    needed = sorted(ranked, key=lambda at: at not in (winner, votes.argmax()))
    others = needed[_TALLY_LINES - 1 :] if len(ranked) > _TALLY_LINES else []
    has_weights = (near.class_weights != 1).any()
    lines = []
    for at in (at for at in ranked if at not in others):
        weight = near.class_weights[at] if has_weights else None
        lines.append(
            {"look": at, "share": shares[at], "text": _text(votes[at], shares[at], weight)}
        )
    if others:
        share = shares[others].sum()
        text = _text(votes[others].sum(), share, None)
        lines.append({"name": f"{len(others)} others", "share": share, "text": text})
    return lines


def _text(votes: float, share: float, class_weight: float | None) -> str:
    weight = "" if class_weight is None else f" × {number(class_weight, 2)}"
    return f"{round(votes, 2):g} vote{'' if round(votes, 2) == 1 else 's'}{weight}, {share:.0%}"
