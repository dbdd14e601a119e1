"""The odd rows, ranked, each with the features that make it odd."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.text import md
from knn_explorer.ui.theme import BLUE, ORANGE, finished
from knn_explorer.views.similar import compute, rows, sentences
from knncore.arrays import Ints
from knncore.data.wording import number
from knncore.studies.similar import ODD, Outliers, oddity, outliers_table

_FIRST_LISTED, _MOST_LISTED = 4, 200
_BARS = 40


def listing(work: Workspace, found: Outliers) -> None:
    st.markdown("**The oddest rows**")
    with st.container(key="rows-oddest"):
        _listing(work, found.ranked[:_FIRST_LISTED], found)


def factors(work: Workspace) -> None:
    found = compute.outliers(work)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        rest = found.ranked[_FIRST_LISTED:_MOST_LISTED]
        rows.paged(len(rest), "odd", lambda some: _listing(work, rest[some], found), 6)
    with right:
        _distribution(work, found)


def _distribution(work: Workspace, found: Outliers) -> None:
    data = work.data
    chart(scores_figure(found), "How many rows have each outlier factor")
    notes(
        f"The factor is how many times more densely a row's {work.settings.k} neighbours are "
        f"packed than it is. An ordinary row has about 1, and an odd one {ODD:g} or more."
    )
    st.download_button(
        "Every row's outlier factor",
        lambda: csv_bytes(outliers_table(data, found.scores), data.table),
        csv_name("outliers", data.table),
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )


def scores_figure(found: Outliers) -> go.Figure:
    """Both axes are logarithmic, or the few odd rows would not show."""
    logs = np.log2(found.scores / ODD)
    width = max(np.ptp(logs), 1) / _BARS
    bars, counts = np.unique(np.floor(logs / width), return_counts=True)
    lows, highs = ODD * 2 ** (bars * width), ODD * 2 ** ((bars + 1) * width)
    figure = go.Figure(
        go.Bar(
            x=(bars + 0.5) * width,
            y=counts,
            width=0.9 * width,
            marker_color=[ORANGE if bar >= 0 else BLUE for bar in bars],
            customdata=[f"{number(a)} to {number(b)}" for a, b in zip(lows, highs, strict=True)],
            hovertemplate="%{customdata}: %{y:,} rows<extra></extra>",
        )
    )
    last = max(0, int(np.ceil(logs.max())))
    ticks = np.arange(-1, last + 1, last // 6 + 1)
    across = {
        "title": "Outlier factor",
        "tickvals": ticks,
        "range": [min(logs.min(), -1) - 0.1, last + 0.2],
    }
    across["ticktext"] = [f"{ODD * 2.0**tick:,.0f}" for tick in ticks]
    up = {"title": "Rows", "type": "log", "dtick": 1, "range": [-0.3, np.log10(counts.max()) + 0.1]}
    return finished(figure, 280, xaxis=across, yaxis=up, margin_t=8)


def _listing(work: Workspace, some: Ints, found: Outliers) -> None:
    state = compute.state(work)
    for row in some.tolist():
        why, score = oddity(state, row, work.settings.k), found.scores[row]
        copies = f". {why.copies + 1:,} rows have these values" if why.copies else ""
        badge = f":{'orange' if score >= ODD else 'blue'}-badge[{number(score)}]"
        about = md(sentences.oddity_text(work.data, row, why) + copies)
        rows.listed_row(work, row, "odd", badge, about)
