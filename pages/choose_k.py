"""Which K, and how sure is that?"""

import streamlit as st

from knn_explorer.state.visitor import update, workspace
from knn_explorer.state.workspace import largest_k
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import md
from knn_explorer.views.choose_k import held_out_figures as figures
from knn_explorer.views.choose_k import sentences
from knn_explorer.views.choose_k.figures import elbow_figure
from knncore.studies.boundary.frames import k_steps

work = workspace()
settings, data = work.settings, work.data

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
        picked = work.pick("choose-k", sweep.expected_score, sweep.standard_error)
        is_tuned = settings.tuned is not None and settings.tuned.by != "choose-k"
        st.button(
            f"Using K={sweep.best_k}" if settings.k == sweep.best_k else f"Use K={sweep.best_k}",
            type="secondary" if sentences.is_own_k_as_good(work, sweep) else "primary",
            disabled=settings.k == sweep.best_k,
            on_click=update,
            kwargs={"k": sweep.best_k, "tuned": settings.tuned if is_tuned else picked},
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
    chart(elbow_figure(sweep, settings.k), "Training and validation error against K")

notes(sentences.method_sentence(sweep, work.validation_text), *sweep.notes)

report = work.held_out()
st.header(f"Held-out predictions at K={report.k}")
if report.k in sweep.ks:
    st.markdown(md(sentences.score_at_k_sentence(sweep, report.k)))
left, right = st.columns(2)
if report.classes is None:
    with left:
        chart(figures.predicted_figure(report, data.y.name), "Predicted against actual values")
    with right:
        chart(figures.residual_figure(report, data.y.name), "Residuals against predicted values")
else:
    with left:
        if (rare := work.start.rare_class) in report.per_class.index:
            recall, precision = report.per_class.loc[rare, ["recall", "precision"]].fillna(0)
            st.markdown(
                f"The rare class, **{md(rare)}**, has recall **{recall:.0%}** and precision "
                f"**{precision:.0%}**."
            )
        chart(figures.confusion_figure(report), "Confusion matrix of actual and predicted classes")
    with right:
        st.dataframe(
            report.per_class.rename_axis("Class").rename(index=str),
            column_config={
                "recall": st.column_config.NumberColumn("Recall", format="%.3f"),
                "precision": st.column_config.NumberColumn("Precision", format="%.3f"),
                "f1": st.column_config.NumberColumn("F1", format="%.3f"),
                "rows": st.column_config.NumberColumn("Rows", format="localized"),
            },
            placeholder="–",
            alt="Scores of each class",
        )
        if len(report.classes) == 2 and "roc_auc" in report.scores:
            chart(figures.roc_figure(report), "ROC curve")

why("choose_k")
