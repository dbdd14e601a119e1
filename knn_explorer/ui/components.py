"""Components that run in the browser, and the events that they send back."""

from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, TypeVar

import streamlit as st
from pydantic import BaseModel

from knn_explorer.session.tab import session

Event = TypeVar("Event", bound=BaseModel)


class _Sent(BaseModel):
    number: int
    project: str
    event: Any


class _Outbox(BaseModel):
    sender: str
    events: list[_Sent]


class Component:
    """`name`'s HTML, style and script, from the `web` folder of `package`.

    An inline component is one module, so `scripts` are joined in front of its own, after
    `outbox.js`, through which it sends its events.
    """

    def __init__(self, package: str, name: str, *scripts: str) -> None:
        web = files(package) / "web"
        parts = [files("knn_explorer.ui") / "web" / "outbox.js"]
        parts += [web / f"{each}.js" for each in (*scripts, name)]
        self._name, self._script = name, "\n".join(each.read_text("utf-8") for each in parts)
        self._html, self._css = (
            (web / f"{name}.{to}").read_text("utf-8") for to in ("html", "css")
        )

    def mount(
        self, key: str, data: dict[str, Any], form: type[Event], hear: Callable[[Event], object]
    ) -> None:
        """`hear` gets each event once, in order. One that doesn't fit `form`, or that was made on
        another project than is now on show, is dropped."""
        tab, state, last = session(), st.session_state, f"{key}-heard"

        def delivered() -> None:
            outbox = _Outbox.model_validate(state[key]["outbox"])
            sender, heard = state.get(last, ("", 0))
            new = [e for e in outbox.events if outbox.sender != sender or e.number > heard]
            if new:
                state[last] = outbox.sender, new[-1].number
            for sent in new:
                with tab.hearing(), suppress(ValueError):
                    if sent.project == project == tab.work.history.id:
                        hear(form.model_validate(sent.event))

        project, (sender, heard) = tab.work.history.id, state.get(last, ("", 0))
        outbox = {"project": project, "session": tab.id, "sender": sender, "heard": heard}
        mount = st.components.v2.component(
            self._name, html=self._html, css=self._css, js=self._script
        )
        mount(key=key, data=data | {"outbox": outbox}, on_outbox_change=delivered)
