"""One HTML file with live charts, which asks nothing of the network."""

from html import escape
from importlib.resources import files

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

_NO_NETWORK = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


class Document:
    """Every method takes plain text, and escapes it."""

    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def say(self, claim: str, *support: str) -> None:
        self._parts.append(f"<p><strong>{escape(claim)}</strong> {escape(' '.join(support))}</p>")

    def note(self, *sentences: str) -> None:
        self._parts.append(f'<p class="note">{escape(" ".join(sentences))}</p>')

    def table(self, frame: pd.DataFrame) -> None:
        table = frame.to_html(index=False, border=0, na_rep="", justify="left", escape=True)
        self._parts.append(f'<div class="table" tabindex="0">{table}</div>')

    def chart(self, figure: go.Figure, alt: str) -> None:
        figure.update_layout(template="plotly_white")
        drawn = figure.to_html(
            full_html=False, include_plotlyjs=False, config={"displaylogo": False}
        )
        self._parts.append(f'<figure aria-label="{escape(alt)}">{drawn}</figure>')

    def html(self) -> str:
        style = (files("knn_explorer.ui") / "styles" / "report.css").read_text("utf-8")
        return (
            '<!doctype html><html lang="en"><head><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{_NO_NETWORK}">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{self._title}</title><style>{style}</style><script>{get_plotlyjs()}</script>"
            f"</head><body><main>{''.join(self._parts)}</main></body></html>"
        )
