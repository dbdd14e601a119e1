"""The elbow curve: error against K."""

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui.theme import BLUE, GREEN, GREY, ORANGE, faded, finished, k_axis, score_axis
from knncore.arrays import Floats
from knncore.data.wording import number
from knncore.evaluation.sweep import Sweep


def elbow_figure(sweep: Sweep, current_k: int | None = None) -> go.Figure:
    """A score for which more is better is drawn as 1 minus it, so that lower is always better."""
    score, ks = sweep.score, sweep.ks
    means, folds = score.errors(sweep.mean_scores), score.errors(sweep.fold_scores)
    figure = go.Figure()
    if len(folds) > 1:
        _band(figure, ks, folds.min(axis=0), folds.max(axis=0))
    figure.add_scatter(
        x=ks, y=means, name="Validation", mode="lines", line={"color": BLUE, "width": 3}
    )
    low, high = folds.min(), folds.max()
    span = (high - low) or abs(high) or 0.1
    if sweep.training_scores is not None:
        seen = score.errors(sweep.training_scores)
        name = "Training" + (", below the chart" if np.nanmax(seen) < low - span else "")
        figure.add_scatter(x=ks, y=seen, name=name, mode="lines", line_color=ORANGE)
        low, high = np.clip(np.nanmin(seen), low - span, low), max(high, np.nanmax(seen))

    # The elbow fills the chart. A training error near 0, or a baseline far above, would
    # flatten it, so the first runs off the bottom and the second is then only named.
    baseline = float(score.errors(sweep.baseline))
    is_in_view = baseline <= high + 0.7 * span
    low, high = min(low, baseline), max(high, baseline if is_in_view else high)
    axis = score_axis(score)
    figure.add_scatter(
        x=[ks[0], ks[-1]],
        y=[baseline, baseline],
        name="Baseline" + ("" if is_in_view else f": {_shown(baseline, axis)}, above the chart"),
        mode="lines",
        line={"color": GREY, "dash": "dash"},
    )
    _mark_ks(figure, sweep, means, current_k)
    if score.higher_is_better:
        axis["title"] = f"Error (1 − {score.label})"
    axis["range"] = [low - 0.04 * (high - low or span), high + 0.16 * (high - low or span)]
    return finished(figure, 370, xaxis=k_axis(ks), yaxis=axis, hovermode="x unified")


def _shown(value: float, axis: dict[str, str]) -> str:
    return f"{value:.0%}" if "%" in axis["tickformat"] else number(value)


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


def _mark_ks(figure: go.Figure, sweep: Sweep, means: Floats, current_k: int | None) -> None:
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
    if current_k in ks and current_k is not None:
        ring = {"symbol": "circle-open", "size": 18, "color": BLUE, "line_width": 2}
        marks.append((current_k, "Yours", ring))
    for k, name, marker in marks:
        at = {"x": [k], "y": [means[ks.index(k)]]}
        figure.add_scatter(
            **at, name=f"{name}: K={k}", mode="markers", marker=marker, hoverinfo="skip"
        )
    for x, side, text in (
        (0, "left", "← overfits: follows noise"),
        (1, "right", "underfits: blurs detail →"),
    ):
        figure.add_annotation(
            text=text, x=x, y=1, xref="paper", yref="paper", xanchor=side, showarrow=False
        )
