"""What does the model look like at this K, and why this answer at this spot?"""

import streamlit as st

from knn_explorer.state.visitor import workspace
from knn_explorer.ui.layout import notes, why
from knn_explorer.views.explore import compute, options, sentences
from knn_explorer.views.explore.component import board

work = options.as_drawn(workspace())
features = work.data.X.shape[1]
needs_axes = features > len(work.axes)

st.title("Explore")
# The controls are drawn first, so that they are still there if the picture is refused.
asking, picture, choosing = st.container(key="asking"), st.container(), st.container()
with choosing:
    if needs_axes:
        options.axis_controls(work)
    scores = st.container()
options.drawing_controls(work)
why("explore")

with asking:
    boundary, scene = compute.compute_scene(work)
    probe, cells = compute.compute_probe(work, boundary), compute.compute_cells(work)
with picture:
    board(work, scene, probe, cells)
    notes(sentences.about_picture(boundary, features, work.drawn_validation.rows(work.data)))
if needs_axes:
    with scores:
        options.both_scores(work, min(work.settings.k, boundary.ks[-1]))
