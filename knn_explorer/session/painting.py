"""Painted points as a file of the person's own, so that all that serves an upload serves them."""

from dataclasses import replace
from typing import Annotated

import pandas as pd
from pydantic import Field, TypeAdapter, ValidationError

from knn_explorer.session.project import File, Project
from knn_explorer.session.session import Session
from knn_explorer.session.tables import Source
from knncore import KNNError

NAME = "painting.csv"
CLASSES = ("A", "B", "C", "D", "E")
WIDTH, HEIGHT = 16, 10
LEAST_POINTS, MOST_POINTS = 20, 5_000

Point = tuple[
    Annotated[float, Field(ge=0, le=WIDTH)],
    Annotated[float, Field(ge=0, le=HEIGHT)],
    Annotated[int, Field(ge=0, lt=len(CLASSES))],
]
"""Across, up, and a position in `CLASSES`."""

_POINTS = TypeAdapter[list[Point]](Annotated[list[Point], Field(max_length=MOST_POINTS)])
_COLUMNS = ["x1", "x2", "class"]
_CARRIED = ("k", "metric", "p", "scaling", "weights")


def painted_points(source: Source) -> list[Point] | None:
    """None unless the table is a painting."""
    if source.title != NAME or source.columns != _COLUMNS:
        return None
    rows = source.table.frame.head(MOST_POINTS + 1).itertuples(index=False)
    places = {name: at for at, name in enumerate(CLASSES)}
    try:
        return _POINTS.validate_python([(x, y, places.get(name)) for x, y, name in rows])
    except ValidationError:
        return None


def open_painting(session: Session, points: object, is_continued: bool) -> None:
    """Keep the points as a new project, and show it. One that was painted on stays as it was."""
    file, before = File.of(NAME, _csv(points)), session.settings
    known = {entry.key for entry in session.projects()}
    # Both axes are in one unit, and unscaled, what looked near on the canvas is near.
    model = {n: getattr(before, n) for n in _CARRIED} if is_continued else {"scaling": "none"}

    def change(project: Project) -> Project:
        settings = project.settings.changed(target="class", **model)
        return project if key in known else replace(project, settings=settings)

    session.act(None, change, key := session.keep_table(file))


def _csv(points: object) -> bytes:
    try:
        table = pd.DataFrame(_POINTS.validate_python(points), columns=_COLUMNS)
    except ValidationError as error:
        raise KNNError("These points don't fit the canvas. Clear it, and paint again.") from error
    if len(table) < LEAST_POINTS or table["class"].nunique() < 2:
        raise KNNError(f"Paint at least {LEAST_POINTS} points, of two classes or more.")
    # Pages colour a class by its place among those present, so no letter is skipped.
    table["class"] = [CLASSES[at] for at in pd.factorize(table["class"], sort=True)[0]]
    # In the brush's order each row follows from the last, and would be validated as a time series.
    shuffled = table.sort_values(_COLUMNS).sample(frac=1, random_state=0)
    return shuffled.to_csv(index=False, float_format="%.3f", lineterminator="\n").encode()
