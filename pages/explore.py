"""What does the model look like at this K and this distance, and why this prediction here?"""

import streamlit as st

from knn_explorer.session.tab import workspace
from knn_explorer.shell.welcome import welcome_or_title
from knn_explorer.views.explore import boundary_view, map_view, options
from knn_explorer.views.explore.choice import chosen_picture

work = workspace()
heading = st.container(horizontal=True, vertical_alignment="center")
with heading:
    welcome_or_title(work, "Explore")
picture = chosen_picture(work)
with heading:
    options.picture_controls(work, picture)
if picture == "map":
    map_view.show(work)
else:
    boundary_view.show(work, as_slice=picture == "slice")
