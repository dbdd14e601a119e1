"""Which features should count, and how good can it get?"""

import streamlit as st

from knn_explorer.session.tab import workspace
from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import fold
from knn_explorer.views.tune import results, sliders

st.title("Tune")
with st.container(key="part-search"):
    results.show(workspace())
fold("tune.hand", "Set the weights by hand", sliders.show, ":material/tune:")
why("tune")
