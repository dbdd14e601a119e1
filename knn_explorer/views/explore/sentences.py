"""What Explore says, as plain text unless noted."""

from collections.abc import Sequence

import numpy as np

from knn_explorer.session.settings import MAX_EDITS
from knn_explorer.ui.text import md
from knncore.data.wording import number, shortened
from knncore.evaluation.folds import Rows
from knncore.evaluation.sweep import Sweep
from knncore.space.geometry import TIE_TOLERANCE
from knncore.studies.boundary import MOST_POINTS_DRAWN, Boundary
from knncore.studies.probe import Neighbourhood


def held_out_at_k(sweep: Sweep, k: int, subject: str, picked: str | None) -> str:
    """`picked` is the sentence for settings that were picked by their score on this data."""
    score = sweep.score
    baseline = f"The baseline gets {score.text(sweep.baseline)}."
    if picked:
        return f"{picked} {baseline}"
    if k not in sweep.ks:
        rows = sweep.largest_possible_k
        return f"K={k} has no score, since the smallest training fold has {rows} rows. {baseline}"
    assert sweep.training_scores is not None
    held_out, seen = sweep.at(k), sweep.training_scores[sweep.ks == k].item()
    return (
        f"At K={k}, {subject} has {score.label} {score.text(held_out.value, held_out.error)} on "
        f"held-out rows and {score.text(seen)} on training rows. {baseline}"
    )


def where_all_vote(sweep: Sweep, k: int, subject: str) -> str:
    return (
        f"At K={k}, all the picture's training rows vote. On folds with more rows, {subject} has "
        f"{sweep.score.label} {sweep.score.text(sweep.score_at(k))}."
    )


def both_scores(alone: Sweep, full: Sweep, k: int, validation: str, is_edited: bool) -> str:
    """As Markdown."""
    two, every = (md(sweep.score.text(sweep.score_at(k))) for sweep in (alone, full))
    return (
        f"Held-out {full.score.label} at K={k}{', before edits' * is_edited}, by "
        f"{md(validation)}: **{two}** for these two alone, **{every}** for the full model."
    )


def about_last_k(k: int, ks: Sequence[int]) -> str:
    return f"Your K is {k}, but there are only {ks[-1]} training rows here." * (k > ks[-1])


def at_k(boundary: Boundary, step: int) -> str:
    score, test = boundary.score, boundary.test_scores
    return (
        f"At K={boundary.ks[step]}, {_subject(boundary)} has {score.label} "
        f"{score.text(test.values[step])} on {test.rows:,} test points and "
        f"{score.text(boundary.training_scores[step])} on training points. "
        f"The baseline gets {score.text(test.baseline)}."
    )


def about_picture(boundary: Boundary, features: int, rows: Rows) -> str:
    said = []
    if boundary.is_slice:
        held = "follow the components" if boundary.is_components else "are held at typical values"
        said.append(f"A slice through the full model of {features:,} features: the others {held}.")
    elif not boundary.is_whole:
        full = f"all {features:,} features" if features > 1 else "the whole text"
        said.append(f"A model of these two axes alone, not of {full}.")
    tested = "" if rows.groups is None else ", and tests on other groups"
    tested = tested if rows.times is None else ", and tests on the latest ones"
    said.append(f"The picture trains on {boundary.training_rows:,} rows{tested}.")
    if boundary.training_rows + boundary.test_rows > MOST_POINTS_DRAWN + MAX_EDITS:
        said.append(f"A sample of {len(boundary.rows):,} points is drawn.")
    if boundary.points_outside:
        said.append(f"Far-off points outside the picture: {boundary.points_outside:,}.")
    return " ".join(said)


def verdict(probe: Neighbourhood, classes: np.ndarray | None, step: int, subject: str) -> str:
    prediction, k = probe.predictions.values[0, step], probe.ks[step]
    if probe.spreads is not None:
        least, most = probe.spreads[step]
        said = f"{subject} gets {number(prediction)}, from " + (
            "its nearest neighbour."
            if probe.voters[step] == 1
            else f"neighbours that range from {number(least)} to {number(most)}."
        )
    else:
        assert classes is not None
        said = f"{subject} gets {shortened(classes[prediction], 32)}{_decided_by(probe, step)}."
    said += f" Neighbour {k} is {number(probe.radii[step])} away."
    if tied := probe.tied[step]:
        votes = k - (probe.voters[step] - tied)
        said += f" {tied:,} rows tie there, and share {votes} vote{'s' * int(votes > 1)}."
    return said


def _decided_by(probe: Neighbourhood, step: int) -> str:
    """What made the winner win, unless it simply has the most votes."""
    at_k = probe.predictions.take(slice(1), slice(step, step + 1))
    assert at_k.margins is not None and at_k.weighted_probabilities is not None
    assert probe.votes is not None

    def margins(amounts: np.ndarray) -> bool:
        return (amounts >= amounts[at_k.values.item()] * (1 - TIE_TOLERANCE)).sum() == 1

    if at_k.margins.item() <= TIE_TOLERANCE:
        return ", by the tie rule"
    if margins(probe.votes[step]):
        return ""
    if margins(at_k.probabilities[0, 0]):
        return ", as nearer votes weigh more"
    rules = {"threshold": ", by the threshold", "costs": ", for its lower expected cost"}
    return rules.get(probe.rule or "", ", by the class weights (×)")


def votes_text(votes: float, share: float, class_weight: float | None) -> str:
    weight = "" if class_weight is None else f" × {number(class_weight, 2)}"
    return f"{round(votes, 2):g} vote{'' if round(votes, 2) == 1 else 's'}{weight}, {share:.0%}"


def hints(is_numbers: bool) -> dict[str, str]:
    """What a click does, for each tool."""
    local = " Edits change this picture only."
    brush = "value" if is_numbers else "class"
    change = "give it the value above" if is_numbers else "move it to the next class"
    return {
        "probe": "Click anywhere in the picture to see the neighbours behind the prediction there.",
        "add": f"Click to add a training point with the {brush} above.{local}",
        "remove": f"Click a point to remove it.{local}",
        "relabel": f"Click a point to {change}.{local}",
        "full": f"{MAX_EDITS} edits is the most that a link can hold. Undo some to go on.",
    }


def _subject(boundary: Boundary) -> str:
    if boundary.is_whole:
        return "the model"
    if boundary.is_slice:
        return "the full model, shown in a slice,"
    if boundary.is_components:
        return "a model of the first two components alone"
    return (
        f"a model of {shortened(boundary.x.label, 20)} and {shortened(boundary.y.label, 20)} alone"
    )
