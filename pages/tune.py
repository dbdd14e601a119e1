"""Which features should count, and how good can it get?"""

import streamlit as st

from knn_explorer import controls
from knn_explorer.layout import why
from knn_explorer.tune import searching, sliders
from knn_explorer.visitor import workspace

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
