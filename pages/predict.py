"""What does it say for these new rows, and on what grounds?"""

import streamlit as st

from knn_explorer.session.tab import workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import why
from knn_explorer.views.predict.adding import adding
from knn_explorer.views.predict.batch import batch
from knn_explorer.views.predict.single import single

PARTS = {"row": single, "file": batch, "add": adding}
TITLES = {"row": "One row", "file": "A file of rows", "add": "Add rows"}

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Predict", width="stretch")
    part = controls.segments("predict.part", "Show", TITLES, "row", label_visibility="collapsed")

PARTS[part](workspace())
why("predict")
