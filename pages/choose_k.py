"""Which K, and how sure is that?"""

import streamlit as st

from knn_explorer.session.tab import update, workspace
from knn_explorer.session.workspace import largest_k
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.tabs import headline
from knn_explorer.views.choose_k import sentences
from knn_explorer.views.choose_k.figures import elbow_figure
from knncore.studies.boundary import k_steps

work = workspace()
settings, data = work.settings, work.data
first, last = sorted(settings.k_range)

st.title("Choose K")
result = st.container()
# The controls are drawn first, so that they are still there if the sweep is refused.
with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
    controls.steps("k_range", "Range of K", k_steps(largest_k(data)), width=420)
    controls.toggle("odd_k", "Odd K only")

with result:
    sweep = work.sweep()
    headline(*sentences.headline(work, sweep))
    with st.container(horizontal=True, vertical_alignment="center"):
        picked = work.pick("choose-k", sweep.expected_score, sweep.expected_error)
        # As stored, another page's pick stays tied to the settings that earned its score.
        earlier = work.project.settings.tuned
        is_tuned = earlier is not None and earlier.by != "choose-k"
        st.button(
            f"Using K={sweep.best_k}" if settings.k == sweep.best_k else f"Use K={sweep.best_k}",
            type="secondary" if sentences.is_own_k_as_good(work, sweep) else "primary",
            disabled=settings.k == sweep.best_k,
            on_click=update,
            kwargs={"k": sweep.best_k, "tuned": earlier if is_tuned else picked},
        )
        st.download_button(
            "Curve as CSV",
            csv_bytes(sweep.table()),
            "elbow-curve.csv",
            "text/csv",
            on_click="ignore",
        )
        if (wider := sweep.wider_range) is not None:
            st.markdown(":orange-badge[The best K is at the edge of the range]", width="content")
            st.button(f"Widen to {wider[0]}–{wider[1]}", on_click=update, kwargs={"k_range": wider})
        elif settings.k <= sweep.largest_possible_k and not first <= settings.k <= last:
            reach = min(first, settings.k), max(last, settings.k)
            st.button(f"Widen to your K={settings.k}", on_click=update, kwargs={"k_range": reach})
    chart(elbow_figure(sweep, settings.k), "The training and validation scores against K")

notes(sentences.method_sentence(sweep, work.validation_text), *sweep.notes)
why("choose_k")
