"""The controls in Explore's heading: which picture, and folded away, its axes and its points."""

import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.validation_controls import test_share_slider
from knn_explorer.views.explore import dial
from knn_explorer.views.explore.choice import is_whole, plane_pictures
from knncore.studies.plane import axis_choices

_COMPONENTS = ""
_PICTURES = {"map": "Map", "alone": "Two axes", "slice": "Slice"}
_LABELS = {"true": "True", "predicted": "Predicted"}


def picture_controls(work: Workspace, picture: str) -> None:
    # A model of one or two features is seen whole in its boundary, and needs no other picture.
    has_others = picture == "map" or not is_whole(work)
    if has_others:
        _picture_switch(work, picture)
    has_axes = has_others and picture != "map"
    with st.popover("Axes and points" if has_axes else "Points", key="explore-options"):
        if has_axes:
            _axis_controls(work, picture)
        controls.segments("labels", "Colour the points by their label", _LABELS)
        if picture != "map":
            _drawing_controls(work)
    if picture != "map" and (count := len(work.settings.edits)):
        st.button(f"Clear all edits ({count})", on_click=update, kwargs={"edits": ()})


def _picture_switch(work: Workspace, picture: str) -> None:
    def chosen() -> None:
        name = st.session_state["picture"]
        update(picture=name, **dial.OPTIONS["k"] if name == "map" else {})

    st.session_state["picture"] = picture
    st.segmented_control(
        "Picture",
        ["map", *plane_pictures(work)],
        format_func=_PICTURES.__getitem__,
        required=True,
        key="picture",
        on_change=chosen,
        label_visibility="collapsed",
    )


def _axis_controls(work: Workspace, picture: str) -> None:
    names = axis_choices(work.data)
    choices = {_COMPONENTS: "Principal components"} | {name: name for name in names}

    def chosen(side: int) -> None:
        name = st.session_state[f"axis-{side}"]
        others = [each for each in (*work.axes[::-1][side:], *work.axes, *names) if each != name]
        axes = (name, others[0])[:: -1 if side else 1] if name != _COMPONENTS and others else ()
        update(axes=axes, picture=work.settings.picture or picture)

    for side, label in enumerate(("Across", "Up")):
        st.session_state[f"axis-{side}"] = work.axes[side] if len(work.axes) == 2 else _COMPONENTS
        st.selectbox(
            label,
            choices,
            format_func=choices.__getitem__,
            key=f"axis-{side}",
            on_change=chosen,
            args=(side,),
            disabled=len(names) < 2,
        )


def _drawing_controls(work: Workspace) -> None:
    shown = {"all": "All", "training": "Training", "test": "Test", "none": "None"}
    controls.segments("points", "Points", shown)
    # Under one split, the sidebar has it.
    if work.settings.splitting().scheme.setting != "test_share":
        test_share_slider()
    st.session_state["voronoi"] = is_on = work.settings.voronoi
    changes = {"voronoi": False} if is_on else {"voronoi": True, "k": 1}
    st.toggle("Voronoi cells at K=1", key="voronoi", on_change=update, kwargs=changes)
