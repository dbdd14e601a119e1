"""A series over its neighbours. Under DTW the window is a dial, and every step of it is sent."""

from typing import Annotated, Any

import numpy as np
import streamlit as st
from pydantic import BaseModel, Field

from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.components import Component
from knn_explorer.ui.curves import (
    neighbours_figure,
    row_colours,
    some_matches,
)
from knn_explorer.ui.layout import chart, on_stage
from knn_explorer.views.predict.sentences import answer_writer
from knncore.arrays import Floats
from knncore.data.wording import counted
from knncore.space.metrics import get_metric, why_unsuited
from knncore.studies.one_row import ExplainedRow, Query, Warped, across_windows
from knncore.studies.series import WINDOWS, Series, distinct_windows

_WARPING = Component("knn_explorer.views.predict", "warping")
_DIAL = (*WINDOWS, 0.01, 0.03, 0.07, 0.15, 0.3, 0.4)
_MOST_NEIGHBOURS = 5
_LEVELS = 1_000


class _Event(BaseModel):
    window: Annotated[float, Field(ge=0, le=1)]


def curves_over_neighbours(
    work: Workspace, series: Series, query: Query, found: ExplainedRow
) -> None:
    if get_metric(work.settings.metric).uses_window:
        _dial(work, series, query)
        return
    figure = neighbours_figure(work, series, query, found.explanation.rows, height=340)
    chart(figure, "The row over its neighbours")
    if why_unsuited("dtw", work.fitted().trained_.training.features) is None:
        # An adjusted mean has no meaning under DTW, so it gives way.
        plain = {"aggregate": "mean"} if work.settings.aggregate == "adjusted" else {}
        with on_stage("control"):
            st.button(
                "Compare by shape, with time warping",
                on_click=session().adopt,
                args=("the change to time warping",),
                kwargs={"metric": "dtw", **plain},
            )


def _dial(work: Workspace, series: Series, query: Query) -> None:
    own = work.settings.window
    windows = sorted({own, *distinct_windows(len(series.names), WINDOWS if work.is_big else _DIAL)})
    # Under one window, so that letting go of the dial finds the same frames in the cache.
    terms = work.with_settings(window=0.0).fitted(), query, windows, _MOST_NEIGHBOURS
    frames = work.private.run("Trying each window", across_windows, *terms)
    data = _scene(work, frames) | {"at": windows.index(own), "present": work.settings.present}
    with on_stage("picture"):
        _WARPING.mount("predict-warping", data, _Event, lambda event: update(window=event.window))


def _scene(work: Workspace, frames: list[Warped]) -> dict[str, Any]:
    """Curves are on one scale, from 0 to `_LEVELS`, and each is sent once."""
    written, query = answer_writer(work), frames[0].warpings[0].query
    curves = {
        row: warping.neighbour
        for frame in frames
        for row, warping in zip(frame.explanation.rows.tolist(), frame.warpings, strict=False)
    }
    values = np.concatenate([query, *curves.values()])
    low, span = values.min(), np.ptp(values) or 1

    def levels(curve: Floats) -> list[int]:
        return np.rint(_LEVELS * (curve - low) / span).astype(int).tolist()

    def step(frame: Warped) -> dict[str, Any]:
        found, reach = frame.explanation, max(frame.warpings[0].band)
        answer = written(found.prediction)
        if found.probabilities is not None:
            answer += f", {found.probabilities.loc[found.prediction]:.0%}"
        shift = f"up to {counted(reach, 'step')}" if reach else "no shift"
        neighbours = [
            {
                "row": row,
                "distance": f"{each.distance:.3g}",
                "matches": some_matches(each.path).tolist(),
            }
            for row, each in zip(found.rows.tolist(), frame.warpings, strict=False)
        ]
        return {
            "window": frame.window,
            "label": f"Window {100 * frame.window:g}%: {shift}",
            "answer": answer,
            "neighbours": neighbours,
        }

    rows = {
        row: {
            "curve": levels(curves[row]),
            "name": f"Row {work.data.X.index[row] + 1:,}",
            "target": written(work.data.y.iloc[row]),
            "colour": colour,
        }
        for row, colour in zip(curves, row_colours(work, list(curves)), strict=True)
    }
    return {
        "levels": _LEVELS,
        "query": {"curve": levels(query), "colour": "currentColor"},
        "rows": rows,
        "steps": [step(frame) for frame in frames],
    }
