"""The elbow curve: the score against K."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui.theme import BLUE, GREEN, GREY, ORANGE, faded, finished, k_axis, score_axis
from knncore.arrays import Floats
from knncore.evaluation.sweep import Sweep


def elbow_figure(sweep: Sweep, current_k: int | None = None) -> go.Figure:
    score, ks, folds, figure = sweep.score, sweep.ks, sweep.fold_scores, go.Figure()
    if len(folds) > 1:
        _band(figure, ks, folds.min(axis=0), folds.max(axis=0))
    line = {"color": BLUE, "width": 3}
    figure.add_scatter(x=ks, y=sweep.mean_scores, name="Validation", mode="lines", line=line)

    # The elbow fills the chart. A perfect training score, or a baseline far behind, would flatten
    # it, so either may run off the chart. These limits are signed, so that more is better.
    worst, best = (score.sign * folds).min(), (score.sign * folds).max()
    span = (best - worst) or abs(best) or 0.1
    better, worse = ("above", "below")[:: score.sign]
    if sweep.training_scores is not None:
        seen = score.sign * sweep.training_scores
        name = "Training" + (f", {better} the chart" if np.nanmin(seen) > best + span else "")
        figure.add_scatter(
            x=ks, y=sweep.training_scores, name=name, mode="lines", line_color=ORANGE
        )
        worst, best = min(worst, np.nanmin(seen)), np.clip(np.nanmax(seen), best, best + span)
    baseline, name = score.sign * sweep.baseline, "Baseline"
    if baseline >= worst - 0.7 * span:
        worst, best = min(worst, baseline), max(best, baseline)
    else:
        name += f": {score.text(sweep.baseline)}, {worse} the chart"
    line = {"color": GREY, "dash": "dash"}
    figure.add_scatter(x=ks[[0, -1]], y=[sweep.baseline] * 2, name=name, mode="lines", line=line)
    _mark_ks(figure, sweep, current_k)
    span = (best - worst) or span
    limits = sorted(score.sign * limit for limit in (worst - 0.16 * span, best + 0.04 * span))
    axis = score_axis(score) | {"range": limits}
    return finished(figure, 370, xaxis=k_axis(ks), yaxis=axis, hovermode="x unified")


def _band(figure: go.Figure, ks: np.ndarray, low: Floats, high: Floats) -> None:
    figure.add_scatter(
        x=np.r_[ks, ks[::-1]],
        y=np.r_[high, low[::-1]],
        name="Range over folds",
        mode="none",
        fill="toself",
        fillcolor=faded(BLUE, 0.18),
        hoverinfo="skip",
    )


def _mark_ks(figure: go.Figure, sweep: Sweep, current_k: int | None) -> None:
    ks, first, last = sweep.ks.tolist(), sweep.plateau[0], sweep.plateau[-1]
    figure.add_vrect(
        first - 0.4,
        last + 0.4,
        name="Plateau",
        showlegend=True,
        fillcolor=faded(GREEN, 0.14),
        line_width=0,
        layer="below",
    )
    marks = [(sweep.best_k, "Best", {"symbol": "star", "size": 16, "color": GREEN})]
    if current_k is not None:
        ring = {"symbol": "circle-open", "size": 18, "color": BLUE, "line_width": 2}
        marks.append((current_k, "Yours", ring))
    for k, owner, marker in marks:
        name = f"{owner}: K={k}"
        at: dict[str, Any] = {"x": [k], "y": [np.interp(k, ks, sweep.mean_scores)]}
        if not ks[0] <= k <= ks[-1]:
            name, at = f"{name}, off the chart", {"x": [None], "y": [None]}
        elif k not in ks:
            name += ", not tried"
        figure.add_scatter(**at, name=name, mode="markers", marker=marker, hoverinfo="skip")
    # On the side of the worse scores, where the range leaves room.
    place = {"y": int(not sweep.score.higher_is_better), "xref": "paper", "yref": "paper"}
    for x, side, text in (
        (0, "left", "← overfits: follows noise"),
        (1, "right", "underfits: blurs detail →"),
    ):
        figure.add_annotation(text=text, x=x, xanchor=side, showarrow=False, **place)
