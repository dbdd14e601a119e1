"""A boundary and a probe as the plain values that the browser draws. A map shares some parts."""

import math
import secrets
from typing import Any

import numpy as np

from knn_explorer.ui.date_ticks import date_ticks
from knn_explorer.ui.theme import class_colour, class_shape, value_colours
from knn_explorer.views.explore import sentences
from knn_explorer.views.explore.images import VALUE_STEPS, encoded, frame_images, looks_of
from knncore.data.wording import number, shortened
from knncore.studies.boundary import Boundary
from knncore.studies.plane import Axis
from knncore.studies.probe import Neighbourhood, Probe
from knncore.studies.row_map import HeldOutRows

_TALLY_LINES = 4


def scene_of(boundary: Boundary, target: str) -> dict[str, Any]:
    return predictions_of(boundary, boundary.predictions.values, target) | {
        "kind": "boundary",
        "id": secrets.token_hex(8),
        "x": _axis(boundary.x),
        "y": _axis(boundary.y),
        "aspect": boundary.aspect,
        "frames": frame_images(boundary),
        "typicalValue": float(f"{boundary.value_range[1]:.3g}"),
        "points": {
            "rows": boundary.rows.tolist(),
            "spots": boundary.coordinates.tolist(),
            "looks": looks_of(boundary.targets, boundary).tolist(),
            "isTest": boundary.is_test.astype(int).tolist(),
            "isChanged": boundary.is_changed.astype(int).tolist(),
        },
        "hints": sentences.hints(boundary.classes is None),
    }


def predictions_of(
    drawn: Boundary | HeldOutRows, predicted: np.ndarray, target: str
) -> dict[str, Any]:
    """Each point's look at each K, and the legend. `predicted` is points by Ks."""
    is_numbers = drawn.classes is None
    return {
        "ks": drawn.ks,
        "looks": _looks(drawn.classes),
        "target": shortened(target, 20),
        "range": [number(end) for end in drawn.value_range] if is_numbers else None,
        "predicted": encoded(looks_of(predicted, drawn).T.tobytes()),
        "mistakes": encoded(drawn.is_mistake.T.tobytes()),
        "mistakeName": f"off by over {number(drawn.large_error)}" if is_numbers else "mistake",
    }


def probe_of(probe: Probe, boundary: Boundary) -> dict[str, Any]:
    x, y = boundary.x, boundary.y
    balls = (probe.balls - [x.low, y.low]) / [x.high - x.low, y.high - y.low]
    return votes_of(probe, boundary, "The probe") | {
        "spot": probe.location,
        "spots": probe.coordinates.tolist(),
        "balls": (1e4 * balls).clip(-1e6, 1e6).round().astype(int).tolist(),
    }


def votes_of(near: Neighbourhood, drawn: Boundary | HeldOutRows, subject: str) -> dict[str, Any]:
    """Who votes at each K, how much, and with what result."""
    steps = range(len(near.ks))
    return {
        "looks": looks_of(near.targets, drawn).tolist(),
        "seated": near.voters.tolist(),
        "weights": [weights.round(2).tolist() for weights in near.weights],
        "tied": near.tied.tolist(),
        "verdicts": [sentences.verdict(near, drawn.classes, step, subject) for step in steps],
        "tallies": [_tally(near, step) for step in steps],
    }


def _tally(probe: Neighbourhood, step: int) -> list[dict[str, Any]]:
    """A line for each class with a vote. Where they don't fit, the last line sums the others."""
    if (
        probe.votes is None
        or probe.class_weights is None
        or probe.predictions.weighted_probabilities is None
    ):
        return []
    votes, shares = probe.votes[step], probe.predictions.weighted_probabilities[0, step]
    winner = probe.predictions.values[0, step]
    ranked = sorted(
        {winner.item(), *np.flatnonzero(votes).tolist()}, key=lambda at: (at != winner, -shares[at])
    )
    # The class with the most votes keeps its line even where weights made it lose.
    needed = sorted(ranked, key=lambda at: at not in (winner, votes.argmax()))
    others = needed[_TALLY_LINES - 1 :] if len(ranked) > _TALLY_LINES else []
    has_weights = (probe.class_weights != 1).any()
    lines = []
    for at in (at for at in ranked if at not in others):
        weight = probe.class_weights[at] if has_weights else None
        text = sentences.votes_text(votes[at], shares[at], weight)
        lines.append({"look": at, "share": shares[at], "text": text})
    if others:
        share = shares[others].sum()
        text = sentences.votes_text(votes[others].sum(), share, None)
        lines.append({"name": f"{len(others)} others", "share": share, "text": text})
    return lines


def _looks(classes: np.ndarray | None) -> list[dict[str, str]]:
    if classes is None:
        colours = value_colours(VALUE_STEPS)
        return [{"colour": f"rgb{rgb}", "shape": "circle", "edge": "#fff"} for rgb in colours]
    return [
        {"name": shortened(label, 32), "colour": class_colour(at), "shape": class_shape(at)}
        for at, label in enumerate(classes)
    ]


def _axis(axis: Axis) -> dict[str, Any]:
    ticks = (date_ticks if axis.is_date else round_ticks)(axis.low, axis.high, 7)
    if axis.levels is not None:
        names = ("(missing)" if level is None else shortened(level, 12) for level in axis.levels)
        ticks = list(enumerate(names))
    return {"label": shortened(axis.label, 44), "low": axis.low, "high": axis.high, "ticks": ticks}


def round_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Round values in a range, with their text."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(s * power for s in (1, 2, 5, 10) if (high - low) / (s * power) <= most)
    places = range(math.ceil(low / step), math.floor(high / step) + 1)
    style = ",.12g" if step >= 1_000 else ".12g"
    return [(place * step, format(place * step, style)) for place in places]
