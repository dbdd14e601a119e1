"""One HTML file with live charts, which asks nothing of the network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from importlib.resources import files

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from knn_explorer.session.workspace import Workspace

_NO_NETWORK = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


class Document:
    """Every method takes plain text, and escapes it."""

    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def subtitle(self, text: str) -> None:
        self._parts.append(f'<p class="subtitle">{escape(text)}</p>')

    def heading(self, text: str, on_new_page: bool = False) -> None:
        kind = ' class="new-page"' if on_new_page else ""
        self._parts.append(f"<h2{kind}>{escape(text)}</h2>")

    @contextmanager
    def folded(self, heading: str) -> Iterator[None]:
        """What is written inside opens with a click, and for printing."""
        self._parts.append(f"<details><summary>{escape(heading)}</summary>")
        yield
        self._parts.append("</details>")

    def say(self, claim: str, *support: str) -> None:
        self._parts.append(f"<p><strong>{escape(claim)}</strong> {escape(' '.join(support))}</p>")

    def note(self, *sentences: str) -> None:
        self._parts.append(f'<p class="note">{escape(" ".join(sentences))}</p>')

    def table(self, frame: pd.DataFrame) -> None:
        table = frame.to_html(index=False, border=0, na_rep="", justify="left", escape=True)
        self._parts.append(f'<div class="table" tabindex="0">{table}</div>')

    def chart(self, figure: go.Figure, alt: str) -> None:
        spec = escape(figure.update_layout(template="plotly_white").to_json())
        self._parts.append(f'<figure aria-label="{escape(alt)}" data-spec="{spec}"></figure>')

    def html(self) -> str:
        styles = files("knn_explorer.ui") / "styles"
        style, script = ((styles / f"report.{kind}").read_text("utf-8") for kind in ("css", "js"))
        return (
            '<!doctype html><html lang="en"><head><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{_NO_NETWORK}">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{self._title}</title><style>{style}</style><script>{get_plotlyjs()}</script>"
            f"</head><body><main>{''.join(self._parts)}</main>"
            f"<script>{script}</script></body></html>"
        )


Section = Callable[[Document, Workspace], None]
"""Writes one part of a report."""
