"""A page of several parts, of which only the one on show is computed."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TypeVar, cast

import streamlit as st

from knn_explorer.state.visitor import visitor, workspace
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import lead
from knn_explorer.ui.text import md
from knncore import KNNError

Result = TypeVar("Result")
Value = TypeVar("Value")
Part = tuple[str, Callable[[Workspace], None]]

FINISHED = "finished"
_SECONDS_TO_FIRST_DRAFT = 0.15
_SECONDS_BETWEEN_DRAFTS = 0.7


def show_tabs(title: str, option: str, parts: Mapping[str, Part]) -> None:
    """`parts` maps each stable name to a label and what draws it. The first is the default."""
    names = {name: label for name, (label, _) in parts.items()}
    person = visitor()
    # A tab that only another kind of table has gives way quietly.
    if dict(person.settings.options).get(option, "") not in ("", *parts):
        person.settings = person.settings.changed(**{option: None})
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, width="stretch")
        chosen = controls.segments(
            option, "Part", names, next(iter(parts)), label_visibility="collapsed"
        )
    # Each part has a container of its own, so that none of the last one's pieces linger in it.
    with st.container(key=f"part-{chosen}"):
        try:
            parts[chosen][1](workspace())
        except KNNError as error:
            st.info(md(error), icon=":material/info:")


def headline(claim: str, *support: str) -> None:
    """The page's lead, from plain sentences: the first in bold."""
    lead(_claimed(claim, *support))


def as_it_arrives(
    results: Iterator[Result],
    say: Callable[[Result], Sequence[str]],
    draw: Callable[[Result, str], object],
    is_before_a_wait: Callable[[Result], bool] = lambda result: False,
) -> Result:
    """Show drafts of a slow study, then its last result.

    `say` gives the headline's sentences. `draw` also gets a key for its chart. A draft that
    `is_before_a_wait` is shown however soon it comes.
    """
    sentence, picture = st.container(key="lead").empty(), st.empty()

    def show(result: Result, key: str) -> None:
        sentence.markdown(_claimed(*say(result)))
        with picture.container():
            draw(result, key)

    due = time.monotonic() + _SECONDS_TO_FIRST_DRAFT
    # A rerun can stop the script while it draws, and must end the study there too.
    with closing(cast(Generator[Result, None, None], results)):
        for count, result in enumerate(results):
            if is_before_a_wait(result) or time.monotonic() > due:
                show(result, f"draft-{count}")
                due = time.monotonic() + _SECONDS_BETWEEN_DRAFTS
    show(result, FINISHED)
    return result


def slider(
    option: str, label: str, steps: Sequence[Value], default: Value, form: Callable[[Value], str]
) -> Value:
    """A slider with no line for its label. `form` writes a step, and says what it is of."""
    return controls.steps(
        option, label, steps, default, format_func=form, label_visibility="collapsed"
    )


def _claimed(claim: str, *support: str) -> str:
    return f"**{md(claim)}** {md(' '.join(support))}"
