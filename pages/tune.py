"""Which features should count, and how good can it get?"""

import streamlit as st

from knn_explorer.session.tab import workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import why
from knn_explorer.views.tune import searching, sliders

PARTS = {"search": "By search", "hand": "By hand"}

work = workspace()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Tune")
    part = controls.segments("tune.part", "How", PARTS, "search", label_visibility="collapsed")

if part == "search":
    searching.show(work)
else:
    sliders.show(work)

why("tune")
