"""Which K, and how sure is that?"""

import streamlit as st

from knn_explorer.session.tab import update, workspace
from knn_explorer.session.workspace import largest_k
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import chart, notes, on_stage, why
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.ui.tabs import headline
from knn_explorer.views.choose_k import sentences
from knn_explorer.views.choose_k.figures import elbow_figure
from knn_explorer.views.choose_k.sentences import Advice
from knncore.studies.boundary import k_steps

work = workspace()
settings, data = work.settings, work.data
first, last = sorted(settings.k_range)

st.title("Choose K")
result = st.container()
# The controls are drawn first, so that they are still there if the sweep is refused.
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    controls.steps("k_range", "Range of K", k_steps(largest_k(data)), width=420)
    controls.toggle("odd_k", "Odd K only")
    download = st.container(width="content")

with result:
    sweep = work.sweep()
    advice, best = sentences.advice(work, sweep), sweep.best_k
    expected = expectation(work)
    if advice is Advice.CHANGE:
        expected = f"At your K={settings.k}, {expected[0].lower()}{expected[1:]}"
    headline(sentences.claim(work, sweep), expected)
    with st.container(horizontal=True, vertical_alignment="center"):
        if advice is Advice.FOLLOWING:
            st.markdown(":green-badge[K follows the best] until you set it.", width="content")
        elif advice is not Advice.IN_USE:
            with on_stage("control"):
                st.button(
                    f"Use K={best}",
                    type="primary" if advice is Advice.CHANGE else "secondary",
                    on_click=update,
                    kwargs={"k": best},
                )
        if (wider := sweep.wider_range) is not None:
            st.markdown(":orange-badge[The best K is at the edge of the range]", width="content")
            st.button(f"Widen to {wider[0]}–{wider[1]}", on_click=update, kwargs={"k_range": wider})
        elif settings.k <= sweep.largest_possible_k and not first <= settings.k <= last:
            reach = min(first, settings.k), max(last, settings.k)
            st.button(f"Widen to your K={settings.k}", on_click=update, kwargs={"k_range": reach})
    chart(elbow_figure(sweep, settings.k), "The training and validation scores against K")

download.download_button(
    "Curve as CSV", csv_bytes(sweep.table()), "elbow-curve.csv", "text/csv", on_click="ignore"
)
method = sentences.method_sentence(sweep, work.validation_text)
notes(method, work.headline().explanation, *sweep.notes)
why("choose_k")
