"""The neighbours of a row of pixels, as pictures."""

import numpy as np
import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import notes
from knn_explorer.ui.pictures import captioned, gallery, thumbnail
from knn_explorer.ui.theme import GREY, class_colour
from knn_explorer.views.predict.sentences import answer_writer, tie_note
from knncore.studies.one_row import ExplainedRow
from knncore.studies.pictures import Pictures

_MOST_SHOWN = 60


def neighbour_pictures(work: Workspace, pictures: Pictures, found: ExplainedRow) -> None:
    """Each is framed in its class's colour, which is that of its bar in the vote."""
    explanation, classes = found.explanation, found.explanation.class_shares
    rows = work.data.X.iloc[explanation.rows[:_MOST_SHOWN]]
    size = 96 if len(rows) <= 5 else 72 if len(rows) <= 12 else 52
    are_equal = np.allclose(explanation.weights, explanation.weights[0])
    figures, written = [], answer_writer(work)
    for label, picture, target, weight in zip(
        rows.index, pictures.of(rows), explanation.targets, explanation.weights, strict=False
    ):
        answer, row = written(target), f"Row {label + 1:,}"
        colour = GREY if classes is None else class_colour(list(classes.index).index(target))
        image = thumbnail(picture, f"{row}: {answer}", size, colour)
        detail = (row if size > 52 else "") if are_equal else f"{weight:.0%}"
        figures.append(captioned(image, answer, detail, size))
    with st.container(gap="xsmall", key="neighbour-pictures"):
        st.markdown("**The nearest pictures**" + ("" if are_equal else ", with their weights"))
        gallery(figures)
        said = [*tie_note(found, len(explanation.rows)), *found.notes]
        if len(explanation.rows) > _MOST_SHOWN:
            said.append(f"The first {_MOST_SHOWN} are shown.")
        if said:
            notes(*said)


def offer_no_scaling(work: Workspace, pictures: Pictures) -> None:
    """On plain paper some pixels are seldom inked, and a drawing is apt to touch them."""
    if pictures.has_background and work.settings.scaling in ("standard", "robust", "quantile"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            notes("Scaling makes seldom-inked pixels count most, which can misread a drawing.")
            st.button("Turn scaling off", on_click=update, kwargs={"scaling": "none"})
