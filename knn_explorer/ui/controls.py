"""Widgets that show a setting and change it. Each returns the value in force.

`name` is a field of `Settings`, or a page's own option such as "metrics.p", which needs a
`default`. Either way the value is in the link and the settings file, and outlives the page.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from knn_explorer.state.stored import bad_value_notice
from knn_explorer.state.visitor import update, visitor, workspace
from knn_explorer.ui.text import md

Value = TypeVar("Value")


def select(
    name: str, label: str, choices: Mapping[Value, str], default: Any = None, **more: Any
) -> Value:
    """`choices` maps each stable value to its label, which a select box shows as plain text."""
    value = current(name, default, lambda given: given in choices)
    shown = {"options": list(choices), "format_func": choices.__getitem__}
    return _bound(st.selectbox, name, label, value, default, **shown, **more)


def segments(
    name: str, label: str, choices: Mapping[Value, str], default: Any = None, **more: Any
) -> Value:
    """A row of buttons. The labels are Markdown."""
    value = current(name, default, lambda given: given in choices)
    shown = {"options": list(choices), "format_func": choices.__getitem__, "required": True}
    return _bound(st.segmented_control, name, label, value, default, **shown, **more)


def several(
    name: str, label: str, choices: Mapping[Value, str], default: Sequence[Value], **more: Any
) -> tuple[Value, ...]:
    most = more.get("max_selections") or len(choices)

    def is_valid(given: Any) -> bool:
        return isinstance(given, tuple) and set(given) <= set(choices) and len(given) <= most

    value = current(name, tuple(default), is_valid)
    shown = {"options": list(choices), "format_func": choices.__getitem__}
    return tuple(_bound(st.multiselect, name, label, list(value), tuple(default), **shown, **more))


def steps(name: str, label: str, choices: Sequence[Any], default: Any = None, **more: Any) -> Any:
    """A slider over a list of values. A field that holds a pair gives it two handles."""
    value = current(name, default, lambda given: given in choices)
    held = set(value) if isinstance(value, tuple) else {value}
    if not held <= set(choices):
        choices = sorted({*choices, *held})
    if isinstance(value, tuple):
        more["value"] = (choices[0], choices[-1])
    return _bound(st.select_slider, name, label, value, default, options=list(choices), **more)


def slider(
    name: str, label: str, least: Value, most: Value, default: Any = None, **more: Any
) -> Value:
    kind: Any = type(least)
    value = current(name, default, lambda v: type(v) in (kind, int) and least <= v <= most)
    limits = {"min_value": least, "max_value": most}
    return _bound(st.slider, name, label, kind(value), default, **limits, **more)


def whole_number(name: str, label: str, least: int, most: int, **more: Any) -> int:
    value = current(name, None, lambda given: True)
    return _bound(
        st.number_input, name, label, value, None, min_value=least, max_value=most, **more
    )


def toggle(name: str, label: str, default: bool = False, **more: Any) -> bool:
    value = current(name, default, lambda given: isinstance(given, bool))
    return _bound(st.toggle, name, label, value, default, **more)


def current(name: str, default: Any, is_valid: Callable[[Any], bool]) -> Any:
    """A setting's value, or `default` if it has none. A link's bad option gets a notice."""
    if "." not in name:
        value = getattr(workspace().settings, name)
        return default if value is None else value
    person = visitor()
    value = dict(person.settings.options).get(name)
    if value is None or is_valid(value):
        return default if value is None else value
    st.toast(md(bad_value_notice(name, value)), icon=":material/warning:", duration="long")
    person.settings = person.settings.changed(**{name: None})
    return default


def _bound(
    widget: Callable[..., Any], name: str, label: str, held: Any, default: Any, **more: Any
) -> Any:
    key = f"setting-{name}"
    # Writing only on a difference leaves a handle alone while it is being dragged.
    if key not in st.session_state or st.session_state[key] != held:
        st.session_state[key] = held

    def changed() -> None:
        value = st.session_state[key]
        value = tuple(value) if isinstance(value, list) else value
        update(**{name: None if "." in name and value == default else value})

    widget(label, key=key, on_change=changed, **more)
    return held
