"""The metrics' scores as a ranking, and their elbow curves overlaid."""

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui.metric_names import candidate_name, distance_name, scaling_name
from knn_explorer.ui.theme import GREEN, GREY, faded, finished, k_axis, metric_colour, score_axis
from knncore.studies.metrics.leaderboard import Entry, Leaderboard

_DASHES: dict[str | None, str] = {"meaning": "dot"}


def leaderboard_figure(board: Leaderboard, most: int = 30) -> go.Figure:
    """The first `most` entries. A bar that reaches the best's line can't be told from it."""
    entries, figure = board.entries[:most], go.Figure()
    for name, colour, symbol, is_behind in (
        ("Best, or can't be told from it", GREEN, "circle", False),
        ("Clearly behind", GREY, "square", True),
    ):
        own = [entry for entry in entries if entry.behind.is_clear == is_behind]
        margins = np.nan_to_num([entry.behind.margin for entry in own], posinf=0)
        figure.add_scatter(
            x=[entry.sweep.best_score for entry in own],
            y=[_row_label(entry) for entry in own],
            error_x={"array": margins, "width": 0, "color": faded(colour, 0.6)},
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 9},
            hovertemplate="%{y}: %{x}<extra></extra>",
        )
    figure.add_vline(board.best.sweep.best_score, line={"color": GREEN, "dash": "dot", "width": 1})
    rows = {"categoryarray": [_row_label(entry) for entry in reversed(entries)], "dtick": 1}
    return finished(figure, 110 + 19 * len(entries), xaxis=score_axis(board.score), yaxis=rows)


def elbows_figure(board: Leaderboard, own: Entry | None = None, height: int = 380) -> go.Figure:
    """Each metric's best scaling is drawn bold, and its others faint. `own` is dashed."""
    score, figure = board.score, go.Figure()
    bold: dict[str, Entry] = {}
    for entry in board.entries:
        metric, sweep = entry.candidate.metric, entry.sweep
        name = distance_name(entry.candidate)
        is_bold = bold.setdefault(name, entry) is entry
        colour = metric_colour(metric)
        is_marked = is_bold or entry is own
        figure.add_scatter(
            x=sweep.ks,
            y=sweep.mean_scores,
            name=name,
            legendgroup=name,
            showlegend=is_bold,
            mode="lines" if len(sweep.ks) > 1 else "markers",
            line={
                "color": colour if is_marked else faded(colour, 0.22),
                "width": 2.5 if is_marked else 1,
                "dash": "dash" if entry is own else _DASHES.get(entry.candidate.text, "solid"),
            },
            hovertemplate=f"{candidate_name(entry.candidate)}<br>K=%{{x}}: %{{y}}<extra></extra>",
        )
    best = board.best.sweep
    figure.add_scatter(
        x=[best.best_k],
        y=[best.best_score],
        mode="markers",
        marker={"symbol": "star", "size": 16, "color": metric_colour(board.best.candidate.metric)},
        showlegend=False,
        hovertemplate=f"Best: {score.text(best.best_score)}<extra></extra>",
    )
    # One hopeless metric would flatten the curves that matter, so it runs off the chart.
    shown = [score.sign * entry.sweep.mean_scores for entry in bold.values()]
    worst, top = np.median([curve.min() for curve in shown]), max(map(np.max, shown))
    if own is not None:
        worst = min(worst, score.sign * own.sweep.best_score)
    span = (top - worst) or 0.1
    limits = sorted(score.sign * limit for limit in (worst - 0.12 * span, top + 0.06 * span))
    axis = score_axis(score) | {"range": limits}
    ks = np.unique(np.concatenate([entry.sweep.ks for entry in board.entries]))
    return finished(figure, height, xaxis=k_axis(ks), yaxis=axis, legend_tracegroupgap=0)


def _row_label(entry: Entry) -> str:
    own = entry.candidate
    return f"{distance_name(own)}, {scaling_name(own).lower()}, K={entry.sweep.best_k}"
