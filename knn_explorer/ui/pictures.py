"""Rows of pixels as thumbnails."""

import io
from base64 import b64encode
from collections.abc import Iterable
from html import escape

import numpy as np
import streamlit as st
from PIL import Image

from knn_explorer.session.workspace import Workspace
from knncore.arrays import Floats
from knncore.studies.one_row import Query
from knncore.studies.pictures import Pictures, find_pictures

_MISSING = (170, 205, 235)


def pictures_in(work: Workspace) -> Pictures | None:
    return work.run("Looking for pictures", find_pictures, work.data)


def query_picture(work: Workspace, pictures: Pictures, query: Query) -> Floats:
    """Made from the very cells that the model gets."""
    return pictures.of(work.data.X.iloc[[query]] if isinstance(query, int) else query.X)[0]


def picture_address(picture: Floats) -> str:
    """A PNG as a data address: dark ink on white in either theme, and missing pixels in blue."""
    shades = picture[..., None]
    colours = np.where(np.isnan(shades), _MISSING, 255 * (1 - shades)).round().astype(np.uint8)
    Image.fromarray(colours).save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


def thumbnail(picture: Floats, alt: str, size: int, colour: str = "#8886") -> str:
    """As HTML."""
    style = f"display:block;image-rendering:pixelated;border:2px solid {colour};border-radius:3px"
    return (
        f'<img src="{picture_address(picture)}" alt="{escape(alt)}" title="{escape(alt)}" '
        f'width="{size}" height="{size}" style="{style}">'
    )


def captioned(image: str, title: str, detail: str, size: int) -> str:
    """A thumbnail over two lines of plain text, as HTML."""
    line = "overflow:hidden;text-overflow:ellipsis;white-space:nowrap"
    return (
        f'<figure style="margin:0;width:{size}px;text-align:center;line-height:1.25">{image}'
        f'<figcaption><div style="{line};font-weight:700">{escape(title)}</div>'
        f'<div style="{line};font-size:0.8em">{escape(detail)}</div></figcaption></figure>'
    )


def gallery(figures: Iterable[str]) -> None:
    style = "display:flex;flex-wrap:wrap;gap:8px;max-height:max(285px,58vh);overflow-y:auto"
    st.html(f'<div style="{style}">{"".join(figures)}</div>')
