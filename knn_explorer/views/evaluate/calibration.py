"""Do the shares mean something?"""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.tabs import headline
from knn_explorer.views.evaluate import compute, figures, sentences
from knn_explorer.views.evaluate.rows import chosen_rows
from knncore.evaluation.diagnostics import calibration


def calibration_tab(work: Workspace) -> None:
    top = st.container()
    report, is_binary = chosen_rows(work).report, len(work.classes) == 2
    bins = calibration(report, compute.positive_in(report, work) if is_binary else None)
    with top:
        label = work.classes[work.positive_class] if is_binary else None
        headline(*sentences.calibration_headline(bins, label))
        chart(figures.calibration_figure(bins), "How often each share of the vote came true")
    brier, baseline = report.estimates["brier"], report.baselines["brier"]
    notes(
        "These shares are without the class weights, which overstate a rare class and so are "
        "no probabilities." * (work.settings.class_weight == "balanced"),
        f"The shares have {sentences.scored(brier)}, where the classes' overall shares have "
        f"{baseline.score.text(baseline.value)}; lower is better.",
        "A larger mark has more rows. The whiskers hold all together with 95% confidence.",
    )
