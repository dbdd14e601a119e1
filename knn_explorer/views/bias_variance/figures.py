"""Pictures at three Ks, models on redrawn rows, and curves against K and against rows."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import boundary_figure
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    faded,
    finished,
    k_axis,
    score_axis,
    score_range,
)
from knn_explorer.views.bias_variance.sentences import score_value
from knncore.studies.bias_variance import Decomposition, Panels, Redraws
from knncore.studies.label_noise import PERCENTS, Mislabelling
from knncore.studies.learning_curve import LearningCurve

_STAR = {"symbol": "star", "size": 16}


def panels_figure(work: Workspace, panels: Panels) -> go.Figure:
    """A title has three short lines, so that four of them fit across a phone."""
    sweep, back, shown = panels.sweep, panels.backdrop, []
    for k, values in panels.pictures.items():
        verdict = "picked" if k == sweep.best_k else " "
        if sweep.beats_baseline and panels.is_clearly_worse(k):
            verdict = "too small" if k < sweep.best_k else "too large"
        value = sweep.expected_score if k == sweep.best_k else sweep.score_at(k)
        shown.append((f"<b>K={k}</b><br>{verdict}", value, values))
    shown.append(("<b>Linear</b><br>model", panels.linear.value, panels.linear_picture))
    titles = [f"{name}<br>{chart_text(score_value(work, value))}" for name, value, _ in shown]
    figure = boundary_figure.panels_on(back, titles, 400)
    for column in range(2, len(shown) + 1):
        figure.update_xaxes(title=None, col=column)
    for column, (_, _, values) in enumerate(shown, 1):
        boundary_figure.add_answers(figure, back, values, column)
        boundary_figure.add_rows(figure, back, column, size=4)
    return figure


def redraws_figure(redraws: Redraws) -> go.Figure:
    """Classes show every model's borders. Numbers show every model along one cut of the plane."""
    back, models = redraws.backdrop, len(redraws.pictures)
    is_classification = back.classes is not None
    first = (
        f"The borders of {models} models"
        if is_classification
        else f"{models} models along one line"
    )
    figure = boundary_figure.panels_on(back, [first, "Where they disagree"], 400)
    bar = boundary_figure.colour_bar("Standard deviation")
    if is_classification:
        bar = boundary_figure.colour_bar("Share of models outvoted", tickformat=".0%")
    boundary_figure.add_differences(figure, back, redraws.disagreement, 2, **bar)
    boundary_figure.add_rows(figure, back, 2, is_faint=True)
    (_add_borders if is_classification else _add_cuts)(figure, redraws)
    return figure


def _add_borders(figure: go.Figure, redraws: Redraws) -> None:
    back, most = redraws.backdrop, len(redraws.pictures) / 2
    scale = [(0, faded(GREY, 0)), (1 / most, faded(GREY, 0.3)), (0.5, faded(GREY, 0.85)), (1, GREY)]
    look = {"colorscale": scale, "zmin": 0, "zmax": most, "showscale": False}
    boundary_figure.add_field(figure, back, redraws.borders.astype(np.int8), 1, **look)
    boundary_figure.add_rows(figure, back, 1, size=4)
    if redraws.truth is None:
        return
    for at, lead in enumerate(np.moveaxis(redraws.true_margins, 2, 0)):
        figure.add_contour(
            x=back.x.steps(len(lead)),
            y=back.y.steps(len(lead)),
            z=lead,
            contours={"start": 0, "end": 0, "size": 1, "coloring": "none"},
            line={"color": RED, "width": 2},
            name="True border",
            showlegend=at == 0,
            hoverinfo="skip",
        )


def _add_cuts(figure: go.Figure, redraws: Redraws) -> None:
    back, curves = redraws.backdrop, redraws.pictures[:, redraws.cut]
    along, height = back.x.steps(back.cells), back.y.steps(back.cells)[redraws.cut]
    offsets = np.abs(back.coordinates[:, 1] - height)
    near = offsets <= (np.quantile(offsets, 0.15) if back.y.label else np.inf)
    dots = {"color": faded(GREY, 0.7), "size": 5}
    figure.add_scatter(
        x=back.coordinates[near, 0],
        y=back.targets[near],
        name="Rows near the line",
        mode="markers",
        marker=dots,
    )
    for at, curve in enumerate(curves):
        line = {"color": faded(SKY, 0.5), "width": 1}
        figure.add_scatter(
            x=along, y=curve, name="One model", mode="lines", line=line, showlegend=at == 0
        )
    figure.add_scatter(
        x=along,
        y=curves.mean(axis=0),
        name="Their mean",
        mode="lines",
        line={"color": BLUE, "width": 3},
    )
    if (truth := redraws.true_cut) is not None:
        line = {"color": ORANGE, "width": 3, "dash": "dash"}
        figure.add_scatter(
            x=back.x.steps(len(truth)), y=truth, name="The truth", mode="lines", line=line
        )
    figure.add_hline(height, line={"color": BLUE, "dash": "dot"}, row=1, col=2)
    figure.update_layout(
        hovermode=False,
        xaxis_domain=[0, 0.46],
        xaxis2_domain=[0.54, 1],
        yaxis={"title": chart_text(back.target, 32), "autorange": True, "tickmode": "auto"},
        yaxis2={**boundary_figure.plane_axis(back.y), "matches": None, "showticklabels": True},
    )


def decomposition_figure(split: Decomposition, current_k: int) -> go.Figure:
    ks, figure = split.ks, go.Figure()
    curves = [
        (
            "Squared bias" + (" and noise" if split.noise is None else ""),
            split.bias,
            ORANGE,
            "solid",
        ),
        ("Variance", split.variance, BLUE, "solid"),
    ]
    if split.noise is not None:
        curves.append(("Noise", np.full(len(ks), split.noise), GREY, "dash"))
    for name, values, colour, dash in [*curves, ("Their sum", split.total, GREEN, "solid")]:
        line = {"color": colour, "dash": dash, "width": 3}
        figure.add_scatter(x=ks, y=values, name=name, mode="lines", line=line)
    if split.noise is not None:
        ring = {"symbol": "circle-open", "color": GREEN, "size": 9}
        figure.add_scatter(
            x=ks, y=split.measured, name="Measured error", mode="markers", marker=ring
        )
    least = {"x": [ks[split.best]], "y": [split.total[split.best]], "hoverinfo": "skip"}
    figure.add_scatter(
        **least, name=f"Least: K={ks[split.best]}", mode="markers", marker={**_STAR, "color": GREEN}
    )
    if current_k <= ks[-1]:
        upright = {"x": [current_k] * 2, "y": [0, split.total.max()], "hoverinfo": "skip"}
        figure.add_scatter(
            **upright,
            name=f"Yours: K={current_k}",
            mode="lines",
            line={"color": PINK, "dash": "dot"},
        )
    else:
        name = f"Yours: K={current_k}, off the chart"
        figure.add_scatter(x=[None], y=[None], name=name, mode="lines", line_color=PINK)
    title = "Brier score" if split.is_brier else "Mean squared error"
    axis = {"title": title, "rangemode": "tozero", "hoverformat": ".3~r"}
    return finished(figure, 380, xaxis=k_axis(ks), yaxis=axis, hovermode="x unified")


def mislabelling_figure(study: Mislabelling, percent: int) -> go.Figure:
    figure = make_subplots(cols=2, column_widths=[0.62, 0.38], horizontal_spacing=0.15)
    for share, colour in {percent: ORANGE, 0: BLUE}.items():
        name, best = f"{share}% wrong" if share else "True labels", study.best_k(share)
        line = {"color": colour, "width": 3}
        figure.add_scatter(x=study.ks, y=study.curve(share), name=name, mode="lines", line=line)
        star = {
            "mode": "markers",
            "marker": {**_STAR, "color": colour},
            "showlegend": False,
            "name": "Best K",
            "zorder": 1,
        }
        figure.add_scatter(x=[best], y=[study.score_at(share, best)], **star)
        figure.add_scatter(x=[share], y=[best], **star, row=1, col=2)
    best_ks = [study.best_k(share) for share in PERCENTS]
    figure.add_scatter(
        x=PERCENTS,
        y=best_ks,
        name="Best K",
        mode="lines+markers",
        line_color=GREY,
        showlegend=False,
        row=1,
        col=2,
    )
    return finished(
        figure,
        370,
        xaxis=k_axis(study.ks),
        yaxis=score_axis(study.score),
        xaxis2={"title": "Labels made wrong", "ticksuffix": "%"},
        yaxis2=_best_k_axis(max(best_ks)),
    )


def learning_figure(curve: LearningCurve) -> go.Figure:
    figure, sizes, sweeps = (
        make_subplots(cols=2, horizontal_spacing=0.15),
        curve.sizes,
        curve.sweeps,
    )
    figure.add_scatter(
        x=sizes,
        y=[sweep.expected_score for sweep in sweeps],
        error_y={"array": [sweep.expected_error for sweep in sweeps], "width": 3},
        name="Held-out score",
        mode="lines+markers",
        line={"color": BLUE, "width": 3},
    )
    edges = [s.plateau[-1] for s in sweeps] + [s.plateau[0] for s in reversed(sweeps)]
    band = {"mode": "none", "fill": "toself", "fillcolor": faded(GREEN, 0.18), "hoverinfo": "skip"}
    figure.add_scatter(x=sizes + sizes[::-1], y=edges, name="Plateau", **band, row=1, col=2)
    line = {"color": GREEN, "width": 3}
    figure.add_scatter(
        x=sizes,
        y=[s.best_k for s in sweeps],
        name="Best K",
        mode="lines+markers",
        line=line,
        row=1,
        col=2,
    )
    figure.update_xaxes(
        title="Training rows",
        type="log",
        tickvals=sizes[::-1][:: 1 + len(sizes) // 8],
        tickformat=",d",
    )
    score, estimates = sweeps[0].score, [(s.expected_score, s.expected_error) for s in sweeps]
    up = score_axis(score) | {"range": score_range(score, estimates)}
    return finished(figure, 390, yaxis=up, yaxis2=_best_k_axis(max(edges)))


def _best_k_axis(largest: int) -> dict[str, object]:
    return {"title": "Best K", "rangemode": "tozero", "dtick": 1 if largest < 8 else None}
