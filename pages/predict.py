"""What does it say for these new rows, and on what grounds?"""

import streamlit as st

from knn_explorer import controls
from knn_explorer.layout import why
from knn_explorer.predict_page.adding import adding
from knn_explorer.predict_page.batch import batch
from knn_explorer.predict_page.single import single
from knn_explorer.visitor import workspace

PARTS = {"row": single, "file": batch, "add": adding}
TITLES = {"row": "One row", "file": "A file of rows", "add": "Add rows"}

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Predict", width="stretch")
    part = controls.segments("predict.part", "Show", TITLES, "row", label_visibility="collapsed")

PARTS[part](workspace())
why("predict")
