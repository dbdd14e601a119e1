"""The lines under a quoted score that say how far it can be trusted, where that changes it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import streamlit as st

from knn_explorer.session.health import likely_leak
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import miss
from knn_explorer.ui.text import joined, md
from knncore import KNNError, Validation
from knncore.data.wording import listed
from knncore.evaluation.dependence import find_dependence
from knncore.evaluation.headline import Headline

_BADGES = {
    "automatic": ":blue-badge[Automatic]",
    "flattering": ":orange-badge[Flattering]",
    "leak": ":orange-badge[Likely leak]",
}


@dataclass(frozen=True)
class Notice:
    kind: Literal["automatic", "flattering", "leak"]
    sentence: str
    """Plain text."""
    other: float
    """The score under the other validation, or without the leak."""
    actions: dict[str, dict[str, Any]]
    """Each button's change of settings."""


def found_notices(work: Workspace) -> list[Notice]:
    notices = []
    for find in (_of_validation, _of_leak):
        # The page itself says why a validation is refused.
        with suppress(KNNError):
            notices.append(find(work))
    return [notice for notice in notices if notice is not None]


def score_notices(work: Workspace) -> None:
    """Draw them. This may wait for a second elbow curve, so a page calls it last."""
    for notice in found_notices(work):
        key = f"score-notice-{notice.kind}"
        with st.container(key=key, horizontal=True, vertical_alignment="center"):
            st.caption(f"{_BADGES[notice.kind]} {md(notice.sentence)}", width="content")
            for label, changes in notice.actions.items():
                st.button(label, type="tertiary", on_click=update, kwargs=changes)


def _of_validation(work: Workspace) -> Notice | None:
    if find_dependence(work.data).rows.are_independent:
        return None
    is_automatic, faults = work.settings.validation == "auto", {}
    if not is_automatic:
        faults = work.run("Checking the folds", Validation.faults, work.drawn_validation, work.data)
        if not faults:
            return None
    # A pick would have to be made again on the other folds, which takes as long as tuning.
    is_picked, asked = bool(work.own_picks), work.project.settings
    model = DEFAULTS.group("model") | {"costs": asked.costs} if is_picked else {"k": asked.k}
    switch = {"validation": "folds" if is_automatic else "auto"}
    own, other = (work.with_settings(**model, **to).headline() for to in ({}, switch))
    higher, lower = (other, own) if is_automatic else (own, other)
    if own.value is None or other.value is None or not _is_clearly_ahead(higher, lower):
        return None
    figure = _score_text(work, other.value)
    if is_picked:
        figure += f" for the default model, against {_score_text(work, own.value)}"
    if is_automatic:
        said = f"Scored on {work.validation_text}. Shuffled folds would claim {figure}."
        return Notice("automatic", said, other.value, {"Shuffle anyway": switch})
    said = f"This validation {joined(faults.values())}. The automatic one gives {figure}."
    return Notice("flattering", said, other.value, {"Use automatic": switch})


def _is_clearly_ahead(first: Headline, second: Headline) -> bool:
    """Their folds differ, so no paired test applies: their error bars must not meet."""
    assert first.expected is not None and second.expected is not None
    lead = first.score.sign * (first.expected.value - second.expected.value)
    return not lead <= first.expected.error + second.expected.error


def _of_leak(work: Workspace) -> Notice | None:
    if (leak := likely_leak(work)) is None:
        return None
    found, kinds = work.headline().expected, dict(work.settings.kinds)
    if found is not None and found.score.sign * (found.value - leak.without) <= found.error:
        return None
    said = (
        f"Without {listed(leak.columns, 2)}, expect {_score_text(work, leak.without)}. "
        "Will you know it before the target?"
    )
    decisions: dict[str, dict[str, Any]] = {
        "No, leave it out": dict.fromkeys(leak.columns, "left_out"),
        "Yes, keep it": {name: work.data.kinds[name] for name in leak.columns},
    }
    actions = {label: {"kinds": tuple((kinds | to).items())} for label, to in decisions.items()}
    return Notice("leak", said, leak.without, actions)


def _score_text(work: Workspace, value: float) -> str:
    size = miss(work, value)
    return f"a miss of about {size}" if size else f"{work.score.label} {work.score.text(value)}"
