"""The lines above every page that say how far its scores can be trusted."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import streamlit as st

from knn_explorer.session.health import likely_leak
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import flattery_sentence, optimism_sentence
from knn_explorer.ui.text import md
from knncore import KNNError
from knncore.data.wording import listed
from knncore.evaluation.dependence import find_dependence


def score_notices(work: Workspace) -> Callable[[], None]:
    """Draw them. What it returns adds the figures, which are slow enough to come after the page."""
    is_clean = find_dependence(work.data).rows.are_independent
    if caveat := optimism_sentence(work):
        _line("Optimistic", "orange", caveat)
    add_figure = None if is_clean else _validation(work)
    leak = st.container(key="leak")

    def finish() -> None:
        with suppress(KNNError):
            if add_figure is not None:
                add_figure()
            _leak(work, leak)

    return finish


def _validation(work: Workspace) -> Callable[[], None] | None:
    if work.settings.validation == "auto":
        badge, colour, other = "Automatic", "blue", "folds"
        said, theirs = f"Scored on {work.validation_text}.", "Shuffled folds would claim"
        action = "Shuffle anyway"
    elif said := _flattery(work):
        badge, colour, other = "Flattering", "orange", "auto"
        theirs, action = "The automatic one gives", "Use automatic"
    else:
        return None
    write = _line(badge, colour, said, {action: {"validation": other}})

    def add_figure() -> None:
        score = work.with_settings(validation=other).sweep().expected_score
        write(f"{said} {theirs} {work.score.label} {work.score.text(score)}.")

    return add_figure


def _flattery(work: Workspace) -> str:
    # The page itself says why a validation is refused.
    with suppress(KNNError):
        return flattery_sentence(work)
    return ""


def _leak(work: Workspace, place: Any) -> None:
    if (leak := likely_leak(work)) is None:
        return
    score, kinds = work.score, dict(work.settings.kinds)
    with_it = work.picked.held_out if work.picked else work.sweep().expected_score
    said = (
        f"Expect {score.label} {score.text(with_it)} with {listed(leak.columns, 2)} and "
        f"{score.text(leak.without)} without. Will you know it before the target?"
    )
    decisions: dict[str, dict[str, Any]] = {
        "No, leave it out": dict.fromkeys(leak.columns, "left_out"),
        "Yes, keep it": {name: work.data.kinds[name] for name in leak.columns},
    }
    actions = {label: {"kinds": tuple((kinds | to).items())} for label, to in decisions.items()}
    with place:
        _line("Likely leak", "orange", said, actions)


def _line(
    badge: str, colour: str, said: str, actions: dict[str, dict[str, Any]] | None = None
) -> Callable[[str], object]:
    """`actions` has the change of settings for each button. Returns a way to reword the line."""
    key = f"score-notice-{badge.lower().replace(' ', '-')}"
    with st.container(key=key, horizontal=True, vertical_alignment="center"):
        text = st.empty()
        for label, changes in (actions or {}).items():
            st.button(label, type="tertiary", on_click=update, kwargs=changes)

    def write(sentence: str) -> object:
        return text.caption(f":{colour}-badge[{badge}] {md(sentence)}", width="content")

    write(said)
    return write
