"""Did my file read correctly, is anything in it going to fool me, and what is the best model?"""

import streamlit as st

from knn_explorer.session.tab import session, workspace
from knn_explorer.ui import best_model
from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import Part, show_tabs
from knn_explorer.views.data import compute
from knn_explorer.views.data.columns import columns
from knn_explorer.views.data.missing import missing_values
from knn_explorer.views.data.overview import overview
from knn_explorer.views.data.rescue import refused_settings, rescue

if (refused := refused_settings(session())) is not None:
    st.title("Data")
    rescue(session(), refused)
else:
    parts: dict[str, Part] = {"overview": ("Overview", overview), "columns": ("Columns", columns)}
    if compute.has_gaps(work := workspace()):
        parts["missing"] = ("Missing values", missing_values)
    show_tabs("Data", "data.part", parts)
    # The overview shows the search itself.
    part = dict(session().settings.options).get("data.part", "overview")
    if work.data.has_target and part != "overview":
        best_model.attend(work)

why("data")
