"""Users' text made safe to show, and numbers made easy to read."""

import html
import re
import string
from collections.abc import Iterable

from knncore.data.wording import shortened

# Screen readers speak a label's escapes, so the marks that Markdown can't act on are left alone.
_INERT = r"""[(),.'"?%/;]|(?<=[^\W_])[-_](?=[^\W_])"""
_MARKUP = re.compile(f"(?!{_INERT})[{re.escape(string.punctuation)}]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
# Streamlit makes links, emoji and icons of these even after Markdown's own escapes are gone.
_LIVE = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)", re.IGNORECASE)
# It also turns these into signs such as ≥ and →, when they stand alone.
_SIGN = re.compile(r"(?<!\S)(?=(?:<->|->|<-|--|[<>~]=)(?!\S))")
_WORD_JOINER = "\u2060"


def md(value: object) -> str:
    """Any value as literal text, wherever Streamlit renders Markdown."""
    inert = _SIGN.sub(_WORD_JOINER, _LIVE.sub(_WORD_JOINER, " ".join(str(value).split())))
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", inert))


def chart_text(value: object, most: int | None = None) -> str:
    """Any value as literal text in a Plotly figure, cut to `most` characters."""
    text = shortened(value, most) if most else " ".join(str(value).split())
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def joined(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
