"""Which features should count, and how good can it get?"""

import streamlit as st

from knn_explorer.state.visitor import update, workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import why
from knn_explorer.views.tune import compute, searching, sliders

PARTS = {"search": "By search", "hand": "By hand"}

work = workspace()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Tune")
    part = controls.segments("tune.part", "How", PARTS, "search", label_visibility="collapsed")
    if work.settings.tuned is not None and work.settings.tuned.by == "tune":
        st.button(
            "Undo tuning", icon=":material/undo:", on_click=update, kwargs=compute.untuned(work)
        )

if part == "search":
    searching.show(work)
else:
    sliders.show(work)

why("tune")
