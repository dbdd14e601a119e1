"""Who stays, who comes and who goes when the metric or the feature weights change."""

import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.layout import notes
from knn_explorer.ui.text import md
from knn_explorer.views.similar import compute, rows, sentences
from knn_explorer.views.similar.compute import Question
from knncore import KNNError
from knncore.data.wording import shortened
from knncore.space.metrics import METRICS
from knncore.studies.similar import Ranking, ranking, suited_metrics

_METRIC, _WEIGHT = "similar.metric", "similar.weight_"
_WEIGHTS = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_MOST_SLIDERS = 24
_FIRST_SLIDERS = 6


def show(work: Workspace) -> None:
    asked, top, k = rows.asked_row(work), st.container(), work.settings.k
    question = compute.question(work, asked.query)
    picker = st.container()
    lists, sliders = st.columns([3, 1], gap="medium")
    with sliders:
        weights = _weights(work)
    with picker:
        now = ranking(question.state, question.query)
        metric, tried = _metric(work, question, now, weights)
    is_reweighted = weights != _given(work)
    change = labels.METRICS[metric] + (" and these weights" if is_reweighted else "")
    with top:
        kept = now.kept_in(tried, k)
        st.markdown(md(sentences.change_sentence(rows.called(work, asked), kept, k, change)))
    with lists:

        def both(some: range) -> None:
            before, after = st.columns(2, gap="small")
            with before:
                st.markdown(f"**Now, with {labels.METRICS[work.settings.metric]}**")
                _list(work, now, tried, some, "goes")
            with after:
                st.markdown(f"**With {change}**")
                _list(work, tried, now, some, "comes")

        rows.paged(min(k, len(now.rows)), "changes", both)
        _buttons(work, metric, weights)


def _given(work: Workspace) -> dict[str, float]:
    return {name: weight for name, weight in work.settings.feature_weights if weight != 1}


def _weights(work: Workspace) -> dict[str, float]:
    """Options name a column by its place, since a link holds no name from an upload."""
    given, columns = _given(work), work.source.columns
    features = {at: name for at, name in enumerate(columns) if name in work.data.X}
    st.markdown("**Feature weights**")
    shown = tuple(features)
    if len(features) > _MOST_SLIDERS:
        shown = controls.several(
            "similar.features",
            "Features to weigh",
            features,
            shown[:_FIRST_SLIDERS],
            max_selections=_MOST_SLIDERS,
            label_visibility="collapsed",
        )
    with st.container(height=380 if len(shown) > 4 else "content", gap=None, key="weights"):
        for at in shown:
            name, own = features[at], given.get(features[at], 1.0)
            steps, label = sorted({*_WEIGHTS, own}), md(shortened(name, 24))
            given[name] = controls.steps(
                f"{_WEIGHT}{at}", label, steps, own, format_func="×{:.3g}".format
            )
    return {name: weight for name, weight in given.items() if weight != 1}


def _metric(
    work: Workspace, asked: Question, now: Ranking, weights: dict[str, float]
) -> tuple[str, Ranking]:
    """The metrics as buttons, each with how many neighbours it keeps."""
    own, k = work.settings.metric, work.settings.k
    suited = suited_metrics(asked.state, work.data.has_target)
    # Each metric indexes the rows again, so a slow one is tried only when it is chosen.
    plain = [name for name in suited if not METRICS[name].supervised]
    quick, others = [] if work.is_big else plain, [name for name in plain if name != own]
    found = compute.by_metric(work, asked, quick, weights)
    # The view opens on a metric that changes the list, where one is known to.
    others.sort(key=lambda name: name not in found or now.kept_in(found[name], k) == k)
    default = others[0] if others and weights == _given(work) else own
    chosen = controls.current(_METRIC, default, lambda given: given in suited)
    if chosen not in quick:
        found = found | compute.by_metric(work, asked, [chosen], weights)
    names = {name: labels.METRICS[name] for name in suited}
    names |= {n: f"{names[n]} :gray[{now.kept_in(each, k)}/{k}]" for n, each in found.items()}
    key = f"similar-metric-{hash((chosen, *names.values()))}"
    st.pills(
        "Metric to try",
        list(names),
        default=chosen,
        format_func=names.__getitem__,
        key=key,
        on_change=lambda: update(**{_METRIC: st.session_state[key]}),
        required=True,
        label_visibility="collapsed",
    )
    if chosen not in found:
        raise KNNError(
            f"{labels.METRICS[chosen]} can't measure these rows with these weights. "
            "Raise a weight, or try another metric."
        )
    return chosen, found[chosen]


def _list(work: Workspace, own: Ranking, other: Ranking, some: range, verb: str) -> None:
    """`verb` is what a row does that is in this list and not the other."""
    for row in own.rows[some].tolist():
        rank = other.rank_of(row)
        place = f"past #{len(other.rows)}" if rank is None else f"#{rank}"
        if rank is not None and rank <= work.settings.k:
            badge, about = ":gray-badge[Stays]", ""
        elif verb == "goes":
            badge, about = ":orange-badge[Goes]", f"Falls to {place}"
        else:
            badge, about = ":green-badge[Comes]", f"Was {place}"
        rows.listed_row(work, row, verb, badge, md(about))


def _buttons(work: Workspace, metric: str, weights: dict[str, float]) -> None:
    tried = [name for name, _ in work.settings.options if name.startswith((_METRIC, _WEIGHT))]
    cleared = dict.fromkeys(tried)
    adopted = {"metric": metric, "feature_weights": tuple(weights.items()), **cleared}
    is_same = metric == work.settings.metric and weights == _given(work)
    with st.container(horizontal=True):
        st.button("Use on every page", on_click=update, kwargs=adopted, disabled=is_same)
        st.button("Reset", on_click=update, kwargs=cleared, disabled=not tried)
    notes("A metric's count is how many of the neighbours it keeps.")
