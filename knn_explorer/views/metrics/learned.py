"""What the learned metric learned: the features that count, their scales, and alike values."""

from collections.abc import Hashable

import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.learned import importances_figure, learned_summary
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import joined, md
from knn_explorer.views.metrics.learned_figures import level_name, levels_figure, scales_figure
from knncore.data.wording import shortened
from knncore.space.learned.space import LEARNED_K, LEARNED_KERNEL, LearnedSummary, LevelDistances
from knncore.space.metrics import METRICS

_MOST_CURVES = 6
_MOST_NAMED = 5


def show(work: Workspace) -> None:
    summary = learned_summary(work, work.model)
    if not summary.steps:
        headline(
            "Nothing was learned from these features.",
            "No step of training helped on held-out rows, so the metric stays as it started.",
        )
        return
    names = list(summary.importances.index)
    numbers = [name for name in names if name in summary.scales]
    categories = [name for name in names if name in summary.categories]
    categories = [name for name in categories if len(summary.categories[name].levels) > 1]
    headline(_counts_sentence(summary))
    left, right = st.columns([2, 3], gap="medium")
    with left:
        chart(importances_figure(summary), "How much each feature counts")
        if not METRICS[work.settings.metric].supervised:
            vote = {"k": LEARNED_K, "weights": LEARNED_KERNEL}
            st.button("Use this metric", on_click=update, kwargs={"metric": "learned", **vote})
    with right:
        if numbers:
            _scales(summary, numbers)
        elif categories:
            _category(summary, categories)
    if numbers and categories:
        st.header("Which categories it holds alike")
        _category(summary, categories)
    notes(
        "This is one fit to all the rows. Every score of it comes from fits that never saw the "
        "rows scored.",
        "A feature counts by how far it spreads the rows. Features that say the same thing share "
        "that, and none of it shows a cause.",
    )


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


def _counts_sentence(summary: LearnedSummary) -> str:
    leading = [
        f"{shortened(name, 30)} ({share:.0%})" for name, share in summary.importances[:3].items()
    ]
    return f"In the learned metric, {joined(leading)} {'count' if leading[1:] else 'counts'} most."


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
