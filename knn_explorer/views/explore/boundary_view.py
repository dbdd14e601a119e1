"""The boundary on two axes: a model of those alone, or a slice through the full one."""

from typing import Any

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import notes, why
from knn_explorer.views.explore import compute, options, scores, sentences
from knn_explorer.views.explore.choice import is_whole, suits_axes_alone
from knn_explorer.views.explore.component import show_picture
from knn_explorer.views.explore.scene import probe_of
from knncore.studies.boundary import (
    Boundary,
)


def show(work: Workspace, as_slice: bool) -> None:
    settings, validation = work.settings, work.drawn_validation
    # The controls are drawn first, so that they are still there if the picture is refused.
    picture = st.container()
    with st.container(key="boundary-controls"):
        if not is_whole(work):
            options.axis_controls(work, "slice" if as_slice else "alone")
        comparison = st.container()
        options.drawing_controls(work)
    why("explore")

    view = compute.View(work.axes, as_slice, validation, settings.edits, work.scoring)
    given = work.model_any_k, work.data, view
    drawn, scene = work.run("Drawing every K", compute.scene, *given, scores.extra_k(work))
    said, shown = _scores(work, drawn), dict[str, Any]()
    if settings.probe is not None:
        found = work.run("Probing", compute.probe_at, *given, settings.probe, drawn.ks)
        shown["probe"] = probe_of(found, drawn)
    if settings.voronoi:
        shown["cells"] = work.run("Finding the cells", compute.cells, *given)
    with picture:
        show_picture(work, scene, said, **shown)
        notes(
            sentences.about_picture(drawn, work.data.X.shape[1], validation.rows(work.data)),
            sentences.about_last_k(settings.k, drawn.ks),
        )
    if not is_whole(work) and suits_axes_alone(work):
        alone, full = scores.axes_curve(work), scores.full_curve(work)
        if alone and full and (k := min(settings.k, drawn.ks[-1])) in full.ks:
            folds = validation.describe(work.data)
            comparison.markdown(sentences.both_scores(alone, full, k, folds, bool(settings.edits)))


def _scores(work: Workspace, drawn: Boundary) -> dict[str, Any]:
    """The full model's, unless the user has edited the points or asked for two axes alone."""
    is_full = drawn.is_whole or drawn.is_slice
    is_own_model = work.settings.edits or (work.settings.picture == "alone" and not is_full)
    if is_own_model or (full := scores.full_curve(work)) is None:
        return scores.of_picture(drawn)
    subject = "the model" if drawn.is_whole else "the full model"
    then = "" if is_full else " The picture is a model of two axes alone."
    said = scores.of_full_model(work, full, drawn.ks, subject, then)
    # The picture collapses at a lower K than folds that train on more rows do.
    if drawn.ks[-1] == drawn.training_rows < full.largest_possible_k:
        said["sentences"][-1] = sentences.where_all_vote(full, drawn.ks[-1], subject)
    return said
