"""The controls under the board: the axes, and what is drawn."""

from dataclasses import replace

import streamlit as st

from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.text import md
from knn_explorer.ui.validation_controls import test_share_slider
from knn_explorer.views.explore.compute import compute_score
from knncore.studies.boundary.metric_axes import suits_axes
from knncore.studies.boundary.plane import axis_choices

_COMPONENTS = ""


def as_drawn(work: Workspace) -> Workspace:
    """A metric that means nothing on the two axes alone is drawn as a slice of the full model."""
    if _suits_axes_alone(work):
        return work
    return replace(work, settings=work.settings.changed(picture="slice"))


def axis_controls(work: Workspace) -> None:
    names = axis_choices(work.data)
    choices = {_COMPONENTS: "Principal components"} | {name: name for name in names}

    def chosen(side: int) -> None:
        name = st.session_state[f"axis-{side}"]
        others = [each for each in (*work.axes[::-1][side:], *work.axes, *names) if each != name]
        axes = (name, others[0])[:: -1 if side else 1] if name != _COMPONENTS and others else ()
        update(axes=axes)

    *columns, picture = st.columns([1, 1, 1.7], vertical_alignment="bottom")
    for side, (column, label) in enumerate(zip(columns, ("Across", "Up"), strict=True)):
        st.session_state[f"axis-{side}"] = work.axes[side] if len(work.axes) == 2 else _COMPONENTS
        column.selectbox(
            label,
            choices,
            format_func=choices.__getitem__,
            key=f"axis-{side}",
            on_change=chosen,
            args=(side,),
            disabled=len(names) < 2,
        )
    with picture:
        if not _suits_axes_alone(work):
            metric = labels.METRICS[work.settings.metric]
            has_slice = work.axes or not work.start.has_text
            shown = "a slice of the full model" if has_slice else "Euclidean distance"
            st.caption(f"{metric} doesn't suit these two axes alone, so the picture shows {shown}.")
            return
        kinds = {"alone": "These two alone", "slice": "A slice of the full model"}
        has_no_slice = work.start.has_text and not work.axes
        why_not = "No spot on the components stands for a sentence, so text has no slice."
        more = {"disabled": True, "help": why_not} if has_no_slice else {}
        controls.segments("picture", "The picture shows", kinds, width="stretch", **more)


def both_scores(work: Workspace, k: int) -> None:
    if not _suits_axes_alone(work):
        return
    alone, full = (work.score.text(*compute_score(work, is_full, k)) for is_full in (False, True))
    st.markdown(
        f"Test {work.score.label} at K={k}{', before edits' if work.settings.edits else ''}: "
        f"**{md(alone)}** for these two alone, **{md(full)}** for the full model."
    )


def drawing_controls(work: Workspace) -> None:
    points, kind, share, cells = st.columns([3.1, 2, 2, 2.2], vertical_alignment="bottom")
    with points:
        shown = {"all": "All", "training": "Training", "test": "Test", "none": "None"}
        controls.segments("points", "Points", shown)
    with kind:
        controls.segments("labels", "Their labels", {"true": "True", "predicted": "Predicted"})
    with share:
        # Under one split, the sidebar has it.
        if work.settings.splitting().scheme.setting != "test_share":
            test_share_slider()
    with cells:
        st.session_state["voronoi"] = is_on = work.settings.voronoi
        changes = {"voronoi": False} if is_on else {"voronoi": True, "k": 1}
        st.toggle("Voronoi cells at K=1", key="voronoi", on_change=update, kwargs=changes)
    with st.container():
        if count := len(work.settings.edits):
            st.button(f"Clear all edits ({count})", on_click=update, kwargs={"edits": ()})


def _suits_axes_alone(work: Workspace) -> bool:
    is_whole = len(work.axes) == work.data.X.shape[1]
    return is_whole or suits_axes(work.settings.metric, work.data.X, work.axes)
