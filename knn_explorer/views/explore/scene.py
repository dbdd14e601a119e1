"""A boundary and a probe as the plain values that the browser draws."""

import math
import secrets
from typing import Any

import numpy as np

from knn_explorer.ui.date_ticks import date_ticks
from knn_explorer.ui.theme import BLUE, ORANGE, class_colour, class_shape, value_colours
from knn_explorer.views.explore import sentences
from knn_explorer.views.explore.images import VALUE_STEPS, encoded, frame_images, looks_of
from knncore.data.wording import number, shortened
from knncore.studies.boundary.frames import Boundary
from knncore.studies.boundary.plane import Axis
from knncore.studies.boundary.probe import Probe

_TALLY_LINES = 4


def scene_of(boundary: Boundary, target: str) -> dict[str, Any]:
    low, high = boundary.value_range
    is_numbers = boundary.classes is None
    return {
        "id": secrets.token_hex(8),
        "ks": boundary.ks,
        "x": _axis(boundary.x),
        "y": _axis(boundary.y),
        "aspect": boundary.aspect,
        "frames": frame_images(boundary),
        "looks": _looks(boundary),
        "target": shortened(target, 20),
        "range": [number(low), number(high)] if is_numbers else None,
        "typicalValue": float(f"{high:.3g}"),
        "points": {
            "rows": boundary.rows.tolist(),
            "spots": boundary.spots.tolist(),
            "looks": looks_of(boundary.targets, boundary).tolist(),
            "isTest": boundary.is_test.astype(int).tolist(),
            "isChanged": boundary.is_changed.astype(int).tolist(),
        },
        "predicted": encoded(looks_of(boundary.answers.values, boundary).T.tobytes()),
        "mistakes": encoded(boundary.is_mistake.T.tobytes()),
        "mistakeName": f"off by over {number(boundary.large_error)}" if is_numbers else "mistake",
        "curve": _curve(boundary),
        "sentences": [sentences.at_k(boundary, step) for step in range(len(boundary.ks))],
        "hints": sentences.hints(is_numbers),
    }


def probe_of(probe: Probe, boundary: Boundary) -> dict[str, Any]:
    x, y, steps = boundary.x, boundary.y, range(len(probe.ks))
    balls = (probe.balls - [x.low, y.low]) / [x.high - x.low, y.high - y.low]
    return {
        "spot": probe.spot,
        "spots": probe.spots.tolist(),
        "looks": looks_of(probe.targets, boundary).tolist(),
        "seated": probe.seated.tolist(),
        "weights": [weights.round(2).tolist() for weights in probe.weights],
        "tied": probe.tied.tolist(),
        "balls": (1e4 * balls).clip(-1e6, 1e6).round().astype(int).tolist(),
        "verdicts": [sentences.verdict(probe, boundary.classes, step) for step in steps],
        "tallies": [_tally(probe, step) for step in steps],
    }


def _tally(probe: Probe, step: int) -> list[dict[str, Any]]:
    """A line for each class with a vote. Where they don't fit, the last line sums the others."""
    if probe.votes is None or probe.class_weights is None or probe.predictions.shares is None:
        return []
    votes, shares = probe.votes[step], probe.predictions.shares[0, step]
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


def _looks(boundary: Boundary) -> list[dict[str, str]]:
    if boundary.classes is None:
        colours = value_colours(VALUE_STEPS)
        return [{"colour": f"rgb{rgb}", "shape": "circle", "edge": "#fff"} for rgb in colours]
    return [
        {"name": shortened(label, 24), "colour": class_colour(at), "shape": class_shape(at)}
        for at, label in enumerate(boundary.classes)
    ]


def _curve(boundary: Boundary) -> dict[str, Any]:
    score = boundary.score
    errors = score.errors(np.array([boundary.training_scores, boundary.test_scores.values]))
    top = 1.05 * float(np.nan_to_num(errors).max()) or 1.0
    lines = [
        {"name": name, "colour": colour, "errors": [None if np.isnan(e) else e for e in line]}
        for name, colour, line in zip(("training", "test"), (ORANGE, BLUE), errors, strict=True)
    ]
    ticks = [(at, f"{100 * at:g}%" if score.as_percent else text) for at, text in _ticks(0, top, 5)]
    label = f"1 − {score.label}" if score.higher_is_better else score.label
    return {
        "label": "Error" if score.as_percent else label,
        "top": top,
        "ticks": ticks,
        "lines": lines,
    }


def _axis(axis: Axis) -> dict[str, Any]:
    ticks = (date_ticks if axis.is_date else _ticks)(axis.low, axis.high, 7)
    if axis.levels is not None:
        names = ("(missing)" if level is None else shortened(level, 12) for level in axis.levels)
        ticks = list(enumerate(names))
    return {"label": shortened(axis.label, 44), "low": axis.low, "high": axis.high, "ticks": ticks}


def _ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Round values in a range, with their text."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(s * power for s in (1, 2, 5, 10) if (high - low) / (s * power) <= most)
    places = range(math.ceil(low / step), math.floor(high / step) + 1)
    style = ",.12g" if step >= 1_000 else ".12g"
    return [(place * step, format(place * step, style)) for place in places]
