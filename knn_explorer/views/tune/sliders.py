"""Feature weights by hand. They are the settings' own, so they apply on every page at once."""

import streamlit as st

from knn_explorer.session.tab import session, update
from knn_explorer.session.tuning import Standing
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.controls import hold
from knn_explorer.ui.layout import notes
from knn_explorer.ui.score_sentences import score_text
from knn_explorer.ui.text import md
from knn_explorer.views.tune.sentences import SET_BY_HAND
from knncore.data.wording import shortened

_WEIGHTS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0)
_MOST_SLIDERS = 12
_PER_ROW = 4


def show(work: Workspace) -> None:
    weights = dict(work.settings.feature_weights)
    result = st.container()
    # The sliders are drawn first, so that they can be moved while the score is on its way.
    names = _on_show(list(work.data.X.columns))
    for first in range(0, len(names), _PER_ROW):
        for column, name in zip(st.columns(_PER_ROW, gap="medium"), names[first:], strict=False):
            with column:
                _slider(name, weights.get(name, 1.0))
    st.button(
        "Make the weights equal",
        disabled=not weights,
        on_click=update,
        kwargs={"feature_weights": ()},
    )
    with result:
        notes("A weight of 0 drops its feature. These apply on every page.")
        if weights:
            st.markdown(md(_against_equal_weights(work)))


def _against_equal_weights(work: Workspace) -> str:
    own = work.headline()
    equal = work.with_settings(feature_weights=(), k=work.project.settings.k).headline().expected
    if own.expected is None or equal is None:
        return ""
    said = (
        f"At {score_text(work, own.expected.value)}, these weights are "
        f"{Standing.of(own.expected, equal).value} equal ones, at {work.score.text(equal.value)}."
    )
    if own.pick is None or own.pick.by != "tuning":
        said += f" {SET_BY_HAND}"
    return said


def _on_show(names: list[str]) -> list[str]:
    if len(names) <= _MOST_SLIDERS:
        return names
    return st.multiselect(
        f"Sliders for up to {_MOST_SLIDERS} of the {len(names):,} features",
        names,
        names[:_PER_ROW],
        max_selections=_MOST_SLIDERS,
    )


def _slider(name: str, weight: float) -> None:
    key = f"tune-weight-{name}"
    hold(key, weight)

    def moved() -> None:
        weights = dict(session().settings.feature_weights) | {name: st.session_state[key]}
        update(feature_weights=tuple(p for p in weights.items() if p[1] != 1))

    steps = sorted({*_WEIGHTS, weight})
    label = md(shortened(name, 28))
    st.select_slider(label, steps, weight, format_func="{:g}".format, key=key, on_change=moved)
