"""The sections of the report that show single rows, for when the user asks for them."""

import pandas as pd

from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.document import Document, Section
from knn_explorer.ui.boundary_figure import boundary_figure, plane_note
from knn_explorer.views.evaluate.figures import predicted_figure
from knn_explorer.views.explore.choice import chosen_picture, plane_pictures
from knn_explorer.views.similar import compute as similar
from knn_explorer.views.similar.odd import scores_figure
from knncore.studies.boundary import picture
from knncore.studies.similar import outliers_table

_PREVIEW_ROWS = 10
_COLUMNS_ACROSS_A_PAGE = 6


def sections(work: Workspace) -> dict[str, Section]:
    if not work.data.has_target:
        return {"The oddest rows": _oddest, "The first rows": _first}
    return {"The model in a picture": _pictures, "The first rows": _first}


def _first(page: Document, work: Workspace) -> None:
    page.table(_preview(work.source.table.frame))
    # The notes on reading may quote cells.
    page.note(*work.source.table.notes)


def _pictures(page: Document, work: Workspace) -> None:
    data, kind = work.data, chosen_picture(work)
    if kind == "map":
        page.say("This is not Explore's map of the rows,", "but the predictions over two axes.")
        kind = plane_pictures(work)[-1]
    as_slice = kind == "slice"
    drawn = work.run("Drawing the boundary", picture, work.model, data, work.axes, as_slice)
    page.chart(boundary_figure(drawn), "The model's predictions over the rows")
    page.note(plane_note(drawn.backdrop), "It is trained on all rows, without Explore's edits.")
    if not work.is_classification:
        page.chart(predicted_figure(work.held_out(), data.y.name), "Predicted against actual")


def _oddest(page: Document, work: Workspace) -> None:
    found = similar.outliers(work)
    page.chart(scores_figure(found), "How many rows have each outlier factor")
    page.table(_preview(outliers_table(work.data, found.scores.round(3))))


def _preview(table: pd.DataFrame) -> pd.DataFrame:
    """The first rows. A table too wide to print is turned on its side."""
    if table.shape[1] <= _COLUMNS_ACROSS_A_PAGE:
        return table.head(_PREVIEW_ROWS)
    first = table.head(_COLUMNS_ACROSS_A_PAGE - 1).astype(object)
    return first.set_axis(range(1, len(first) + 1)).T.reset_index(names="Column")
