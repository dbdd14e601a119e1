"""Did my file read correctly, and is anything in it going to fool me?"""

import streamlit as st

from knn_explorer.session.tab import session, update, workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import why
from knn_explorer.ui.reading_controls import sheet_picker
from knn_explorer.views.data.columns import columns, distributions
from knn_explorer.views.data.overview import overview
from knn_explorer.views.data.rescue import refused_settings, rescue

PARTS = {"overview": overview, "columns": columns, "distributions": distributions}

work, refused = workspace(), refused_settings(session())

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Data", width="stretch")
    if refused is None:
        sheet_picker("reading", work.source.table, update)
        titles = {name: name.capitalize() for name in PARTS}
        part = controls.segments(
            "data.part", "Show", titles, "overview", label_visibility="collapsed"
        )

if refused is None:
    PARTS[part](work)
else:
    rescue(session(), refused)

why("data")
