"""Explore's controls: which picture, its axes, and what is drawn on it."""

import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.validation_controls import test_share_slider
from knn_explorer.views.explore.choice import is_whole, plane_pictures, suits_axes_alone
from knncore.studies.plane import axis_choices

_COMPONENTS = ""
_PICTURES = {"map": "Map", "alone": "Two axes", "slice": "Slice"}


def picture_switch(work: Workspace, picture: str) -> None:
    """A model of one or two features is seen whole in its boundary, and needs no other picture."""
    if is_whole(work) and picture != "map":
        return
    st.session_state["picture"] = picture
    st.segmented_control(
        "Picture",
        ["map", *plane_pictures(work)],
        format_func=_PICTURES.__getitem__,
        required=True,
        key="picture",
        on_change=lambda: update(picture=st.session_state["picture"]),
        label_visibility="collapsed",
    )


def axis_controls(work: Workspace, picture: str) -> None:
    names = axis_choices(work.data)
    choices = {_COMPONENTS: "Principal components"} | {name: name for name in names}

    def chosen(side: int) -> None:
        name = st.session_state[f"axis-{side}"]
        others = [each for each in (*work.axes[::-1][side:], *work.axes, *names) if each != name]
        axes = (name, others[0])[:: -1 if side else 1] if name != _COMPONENTS and others else ()
        update(axes=axes, picture=work.settings.picture or picture)

    *columns, aside = st.columns([1, 1, 1.7], vertical_alignment="bottom")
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
    if not suits_axes_alone(work):
        metric = labels.METRICS[work.settings.metric]
        shown = "a slice of the full model" if picture == "slice" else "Euclidean distance"
        aside.caption(f"{metric} doesn't suit these two axes alone, so the picture shows {shown}.")


def colour_control(label: str) -> None:
    controls.segments("labels", label, {"true": "True", "predicted": "Predicted"})


def drawing_controls(work: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        shown = {"all": "All", "training": "Training", "test": "Test", "none": "None"}
        controls.segments("points", "Points", shown)
        colour_control("Their labels")
        # Under one split, the sidebar has it.
        if work.settings.splitting().scheme.setting != "test_share":
            with st.container(width=150):
                test_share_slider()
        st.session_state["voronoi"] = is_on = work.settings.voronoi
        changes = {"voronoi": False} if is_on else {"voronoi": True, "k": 1}
        st.toggle("Voronoi cells at K=1", key="voronoi", on_change=update, kwargs=changes)
    with st.container():
        if count := len(work.settings.edits):
            st.button(f"Clear all edits ({count})", on_click=update, kwargs={"edits": ()})
