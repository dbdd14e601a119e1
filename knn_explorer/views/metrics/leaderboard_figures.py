"""The metrics' scores as a ranking, and their elbow curves overlaid."""

from itertools import cycle

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from knn_explorer.ui.metric_names import candidate_name, distance_name, scaling_name
from knn_explorer.ui.theme import GREEN, GREY, faded, finished, k_axis, metric_colour, score_axis
from knncore.studies.metrics.leaderboard import Entry, Leaderboard

_MOST_CURVES = 4
# Without the first few, which look like the metrics' own, and black, which the dark theme hides.
_SPARE_COLOURS = [colour for colour in qualitative.Dark24[3:] if colour != "#222A2A"]


def distance_colours(board: Leaderboard) -> dict[str, str]:
    """A colour for each `distance_name`: its metric's, unless an earlier one has taken that."""
    colours, spare = dict[str, str](), cycle(_SPARE_COLOURS)
    for candidate in board.scored:
        if (name := distance_name(candidate)) not in colours:
            usual = metric_colour(candidate.metric)
            colours[name] = next(spare) if usual in colours.values() else usual
    return colours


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
    """The best row of each of the leading metrics, and of Euclidean to compare. `own` is dashed."""
    score, figure, colours = board.score, go.Figure(), distance_colours(board)
    leaders: dict[tuple[str, str | None], Entry] = {}
    for entry in board.entries:
        kind = entry.candidate.metric, entry.candidate.text
        is_reference = kind[0] == "euclidean" and not (own and own.candidate.metric == kind[0])
        if len(leaders) < _MOST_CURVES or is_reference:
            leaders.setdefault(kind, entry)
    for entry in dict.fromkeys([*leaders.values(), *filter(None, [own])]):
        sweep, name = entry.sweep, distance_name(entry.candidate)
        figure.add_scatter(
            x=sweep.ks,
            y=sweep.mean_scores,
            name=f"{name} (yours)" if entry is own else name,
            mode="lines" if len(sweep.ks) > 1 else "markers",
            line={
                "color": colours[name],
                "width": 2.5,
                "dash": "dash" if entry is own else "solid",
            },
            hovertemplate=f"{candidate_name(entry.candidate)}<br>K=%{{x}}: %{{y}}<extra></extra>",
        )
    best = board.best.sweep
    figure.add_scatter(
        x=[best.best_k],
        y=[best.best_score],
        mode="markers",
        marker={
            "symbol": "star",
            "size": 16,
            "color": colours[distance_name(board.best.candidate)],
        },
        showlegend=False,
        hovertemplate=f"Best: {score.text(best.best_score)}<extra></extra>",
    )
    # One hopeless metric would flatten the curves that matter, so it runs off the chart.
    shown = [score.sign * entry.sweep.mean_scores for entry in leaders.values()]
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
