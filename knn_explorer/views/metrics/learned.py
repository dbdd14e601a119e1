"""Which features count: without scaling, with it, and in the learned metric."""

from collections.abc import Hashable
from functools import partial

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.learned import learned_summary
from knn_explorer.ui.metric_names import unsuited
from knn_explorer.ui.tabs import fold, headline
from knn_explorer.ui.text import joined, md
from knn_explorer.views.metrics import compute, sentences
from knn_explorer.views.metrics.figures import shares_figure
from knn_explorer.views.metrics.learned_figures import level_name, levels_figure, scales_figure
from knncore.data.wording import shortened
from knncore.space.learned.space import LearnedSummary, LevelDistances

_MOST_CURVES = 6
_MOST_NAMED = 5
_NOTHING_LEARNED = "Nothing was learned: no step of training helped on held-out rows."


def show(work: Workspace) -> None:
    effect, refusal = compute.scaling(work), unsuited(work).get("learned")
    summary = None if refusal else learned_summary(work, work.model)
    importances = summary.importances if summary and summary.steps else None
    headline(
        sentences.shares_sentence(effect),
        sentences.scaling_score_sentence(work, effect),
        "" if importances is None else sentences.counts_sentence(importances),
    )
    chart(shares_figure(effect, importances), "How much each feature counts in the distance")
    notes(
        f"Each bar is a feature's contribution to the {labels.METRICS[effect.metric]} distance "
        "between random rows.",
        "In the learned metric it is how far the feature spreads the rows, which shows no cause."
        if importances is not None
        else refusal or _NOTHING_LEARNED,
    )
    if summary and summary.steps:
        label = "How the learned metric reads each feature"
        fold("metrics.scales", label, partial(_features, summary=summary))


def _features(work: Workspace, summary: LearnedSummary) -> None:
    names = list(summary.importances.index)
    if numbers := [name for name in names if name in summary.scales]:
        _scales(summary, numbers)
    categories = [name for name in names if name in summary.categories]
    if categories := [name for name in categories if len(summary.categories[name].levels) > 1]:
        _category(summary, categories)


def _scales(summary: LearnedSummary, names: list[Hashable]) -> None:
    picture = st.container()
    if len(names) > _MOST_CURVES:
        names = st.multiselect(
            "Numbers to draw",
            names,
            names[:_MOST_CURVES],
            max_selections=2 * _MOST_CURVES,
            label_visibility="collapsed",
        )
    if names:
        with picture:
            figure = scales_figure({name: summary.scales[name] for name in names})
            chart(figure, "The learned scale of each number")
            notes("Where a curve is steep, a small difference in that number sets rows far apart.")


def _category(summary: LearnedSummary, names: list[Hashable]) -> None:
    name = names[0]
    if len(names) > 1:
        name = st.selectbox("Category", names, label_visibility="collapsed", width=300)
    st.markdown(md(_alike_sentence(name, summary.categories[name])))
    chart(levels_figure(summary.categories[name]), "The distances between the category's values")
    notes(f"These are its {len(summary.categories[name].levels)} commonest values. Pale is alike.")


def _alike_sentence(name: Hashable, category: LevelDistances) -> str:
    subject = shortened(name, 30)
    if not category.alike:
        return f"It holds every value of {subject} apart from the others."
    if len(category.alike[0]) == len(category.levels):
        return f"It holds the values of {subject} all alike: this feature hardly counts."
    sets = []
    for alike in category.alike[:_MOST_NAMED]:
        names = [shortened(level_name(level), 30) for level in alike]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more"]
        sets.append(joined(names))
    return f"In {subject}, it holds these alike: {'; '.join(sets)}."
