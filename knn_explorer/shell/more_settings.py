"""The rest of the sidebar's settings, folded behind a line that sums them up."""

from dataclasses import dataclass

import streamlit as st

from knn_explorer.session.settings import DEFAULTS, MAX_GENERATED_ROWS
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace, resolved
from knn_explorer.shell.metric_picker import scaling_picker
from knn_explorer.shell.text_picker import text_picker
from knn_explorer.ui import controls, labels
from knn_explorer.ui.cost_controls import cost_controls, costs_text
from knn_explorer.ui.kernel_shape import WIDTH, kernel_svg
from knn_explorer.ui.metric_names import scaling_phrase
from knn_explorer.ui.shared_words import compared_by
from knn_explorer.ui.text import joined, md
from knn_explorer.ui.validation_controls import validation_controls
from knncore.data import BUILT_IN
from knncore.data.wording import counted, quoted, shortened
from knncore.space.metrics import METRICS

_ROW_STEPS = (20, 50, 100, 200, 400, 1_000, 2_000, 5_000, 10_000, MAX_GENERATED_ROWS)


@dataclass(frozen=True)
class Phrase:
    setting: str
    text: str
    is_changed: bool
    """From the default for this table."""


def summary(work: Workspace) -> list[Phrase]:
    """The main settings in the fold, and any other that is in force and not at its default."""
    now, has_target = work.settings, work.data.has_target
    asked = work.project.settings.changed(**DEFAULTS.group("model", "validation"))
    default = resolved(asked.changed(seed=0, rows=None, overlap=None), work.data, work.start)
    scheme, main = now.splitting().scheme, {"text", "scaling", "scoring"}
    texts = {}
    if work.start.has_text:
        texts["text"] = f"by {joined(labels.TEXTS[way].lower() for way in compared_by(work))}"
    if METRICS[now.metric].uses_scaling and _has_scale(work):
        texts["scaling"] = scaling_phrase(now.scaling)
    texts["feature_weights"] = counted(len(now.feature_weights), "column weight")
    if work.is_classification:
        texts["tie_break"] = f"ties by {labels.TIE_BREAKS[now.tie_break].lower()}"
        texts["costs"] = "costs"
        texts["threshold"] = f"threshold {now.threshold[1]:.0%}" if now.threshold else ""
        if not (now.costs or now.threshold):
            is_balanced = now.class_weight == "balanced"
            texts["class_weight"] = "balanced classes" if is_balanced else "equal rows"
            main |= {"class_weight"} if is_balanced else set()
    elif has_target:
        texts["aggregate"] = labels.AGGREGATES[now.aggregate].lower()
    if has_target:
        texts["weights"] = f"{labels.WEIGHTS[now.weights].lower()} weights"
        texts["scoring"] = work.score.label
        if work.score.is_of_one_class:
            texts["positive_class"] = f"of {quoted(work.classes[work.positive_class])}"
        texts["validation"] = scheme.label.lower()
        if scheme.setting == "folds":
            texts["folds"] = f"{now.folds} folds"
        elif scheme.setting == "test_share":
            texts["test_share"] = f"{now.test_share:.0%} held out"
    texts["algorithm"] = labels.ALGORITHMS[now.algorithm]
    texts["rows"] = f"{now.rows or 0:,} rows"
    texts["overlap"] = f"{_overlap_label(work).lower()} {now.overlap or 0:g}"
    texts["seed"] = f"seed {now.seed}"
    phrases = (Phrase(n, text, getattr(now, n) != getattr(default, n)) for n, text in texts.items())
    return [each for each in phrases if each.is_changed or each.setting in main]


def more_settings(work: Workspace) -> None:
    said = [
        f"**:primary[{md(each.text)}]**" if each.is_changed else md(each.text)
        for each in summary(work)
    ]
    label = f"More: {', '.join(said)}" if said else "More settings"
    with st.expander(label, key="more-settings"):
        text_picker(work)
        with st.container():
            if _has_scale(work):
                scaling_picker(work)
        if work.data.has_target:
            _voting(work)
            validation_controls(work)
        controls.select("algorithm", "Search", labels.ALGORITHMS)
        _generating(work)
        about = "For the splits and generated data."
        controls.whole_number("seed", "Seed", 0, 2**31, help=about)
        st.button(
            "Reset the model",
            on_click=update,
            kwargs=DEFAULTS.group("model"),
            help="K, the metric, the scaling, all weights and the costs go back to their defaults.",
        )


def _has_scale(work: Workspace) -> bool:
    return set(work.data.kinds.values()) != {"text"}


def _voting(work: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xxsmall"):
        kernel = controls.select("weights", "Weight of a neighbour", labels.WEIGHTS)
        alt = "How a neighbour's weight changes with its distance"
        st.image(kernel_svg(kernel, work.settings.k), width=WIDTH, alt=alt)
    with st.container():
        if work.is_classification:
            _classes(work)
            controls.select("tie_break", "A tied vote goes to", labels.TIE_BREAKS)
        else:
            _aggregate(work)


def _aggregate(work: Workspace) -> None:
    settings = work.settings
    can_adjust = METRICS[settings.metric].can_adjust and not work.start.has_text
    choices = {
        name: label
        for name, label in labels.AGGREGATES.items()
        if can_adjust or name != "adjusted" or name == settings.aggregate
    }
    about = "The adjusted mean corrects each neighbour for how it differs." if can_adjust else None
    controls.select("aggregate", "Predict with the", choices, help=about)


def _classes(work: Workspace) -> None:
    """How much each class counts: by its weight, or else by costs or a threshold."""
    settings, start = work.settings, work.start
    is_replaced, about = bool(settings.costs or settings.threshold), None
    if is_replaced:
        about = "Costs and a threshold take their place."
    elif start.rare_class is not None:
        about = f"{md(shortened(start.rare_class, 20))} is only {start.rare_share:.1%} of the rows."
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        controls.select(
            "class_weight", "Class weights", labels.CLASS_WEIGHTS, disabled=is_replaced, help=about
        )
        costs = st.popover("Costs", type="primary" if settings.costs else "secondary", key="costs")
        with costs, st.container(width=260):
            cost_controls(work, "sidebar")
            st.caption(f"{md(costs_text(work))} Costs make it predict the cheapest class.")
    with st.container():
        if settings.threshold is not None:
            flagged, share = settings.threshold
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.caption(md(f"Flagging {quoted(work.classes[flagged])} from {100 * share:g}%"))
                st.button("Drop", type="tertiary", on_click=update, kwargs={"threshold": None})


def _generating(work: Workspace) -> None:
    built_in = BUILT_IN.get(work.settings.data)
    if built_in is not None and built_in.generated:
        controls.steps("rows", "Rows to generate", _ROW_STEPS, built_in.default_rows)
        overlap = built_in.default_overlap
        controls.slider("overlap", _overlap_label(work), 0.0, 1.0, overlap, step=0.05)


def _overlap_label(work: Workspace) -> str:
    return "Overlap" if work.is_classification else "Noise"
