"""Widgets that show a setting and change it. Each returns the value in force.

`name` is a field of `Settings`, or a page's own option such as "tune.budget", which needs a
`default`. Either way the value is in the link and the settings file, and outlives the page.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.session.stored import bad_value_notice
from knn_explorer.session.tab import session, update, workspace
from knn_explorer.ui.text import md

Value = TypeVar("Value")


def select(
    name: str, label: str, choices: Mapping[Value, str], default: Any = None, **more: Any
) -> Value:
    """`choices` maps each stable value to its label, which a select box shows as plain text."""
    value = current(name, default, lambda given: given in choices)
    shown = {"options": list(choices), "format_func": choices.__getitem__}
    index = list(choices).index(value) if value in choices else None
    return _bound(partial(st.selectbox, index=index), name, label, value, default, **shown, **more)


def segments(
    name: str, label: str, choices: Mapping[Value, str], default: Any = None, **more: Any
) -> Value:
    """A row of buttons. The labels are Markdown."""
    value = current(name, default, lambda given: given in choices)
    shown = {"options": list(choices), "format_func": choices.__getitem__, "required": True}
    widget = partial(st.segmented_control, default=value)
    return _bound(widget, name, label, value, default, **shown, **more)


def several(
    name: str, label: str, choices: Mapping[Value, str], default: Sequence[Value], **more: Any
) -> tuple[Value, ...]:
    most = more.get("max_selections") or len(choices)

    def is_valid(given: Any) -> bool:
        return isinstance(given, tuple) and set(given) <= set(choices) and len(given) <= most

    value = current(name, tuple(default), is_valid)
    shown = {"options": list(choices), "format_func": choices.__getitem__}
    widget = partial(st.multiselect, default=value)
    return tuple(_bound(widget, name, label, list(value), tuple(default), **shown, **more))


def steps(name: str, label: str, choices: Sequence[Any], default: Any = None, **more: Any) -> Any:
    """A slider over a list of values. A field that holds a pair gives it two handles."""
    value = current(name, default, lambda given: given in choices)
    held = set(value) if isinstance(value, tuple) else {value}
    if not held <= set(choices):
        choices = sorted({*choices, *held})
    widget = partial(st.select_slider, options=list(choices), value=value)
    return _bound(widget, name, label, value, default, **more)


def slider(
    name: str, label: str, least: Value, most: Value, default: Any = None, **more: Any
) -> Value:
    kind: Any = type(least)
    value = current(name, default, lambda v: type(v) in (kind, int) and least <= v <= most)
    widget = partial(st.slider, min_value=least, max_value=most, value=kind(value))
    return _bound(widget, name, label, kind(value), default, **more)


def whole_number(name: str, label: str, least: int, most: int, **more: Any) -> int:
    value = current(name, None, lambda given: True)
    widget = partial(st.number_input, min_value=least, max_value=most, value=value)
    return _bound(widget, name, label, value, None, **more)


def toggle(name: str, label: str, default: bool = False, **more: Any) -> bool:
    value = current(name, default, lambda given: isinstance(given, bool))
    return _bound(partial(st.toggle, value=value), name, label, value, default, **more)


def expander(name: str, label: str, **more: Any) -> tuple[DeltaGenerator, bool]:
    """The box, and whether it is open."""
    is_open = current(name, False, lambda given: isinstance(given, bool))
    bound = _binding(name, is_open, False)
    # Under a new label it is a new widget, which would start closed.
    st.session_state[bound["key"]] = is_open
    return st.expander(label, **bound, **more), is_open


def current(name: str, default: Any, is_valid: Callable[[Any], bool]) -> Any:
    """A setting's value, or `default` if it has none. A link's bad option gets a notice."""
    if "." not in name:
        value = getattr(workspace().settings, name)
        return default if value is None else value
    value = dict(session().settings.options).get(name)
    if value is None or is_valid(value):
        return default if value is None else value
    st.toast(md(bad_value_notice(name, value)), icon=":material/warning:", duration="long")
    session().drop_option(name)
    return default


def hold(key: str, value: object) -> None:
    """Have a widget show `value`. It is written only on a difference, which leaves alone a handle
    that is being dragged or a number that is being typed.

    Give the widget `value` as its default too. Streamlit sends a written value once, and a widget
    whose code reaches the browser after that would start from its default and send it as a change.
    """
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value


def _bound(
    widget: Callable[..., Any], name: str, label: str, held: Any, default: Any, **more: Any
) -> Any:
    widget(label, **_binding(name, held, default), **more)
    return held


def _binding(name: str, held: Any, default: Any) -> dict[str, Any]:
    """The arguments that have a widget show `held`, and change the setting."""
    key = f"setting-{name}"
    hold(key, held)

    def changed() -> None:
        value = st.session_state[key]
        value = tuple(value) if isinstance(value, list) else value
        update(**{name: None if "." in name and value == default else value})

    return {"key": key, "on_change": changed}
