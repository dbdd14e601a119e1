"""What does it say for these new rows, and on what grounds?"""

from knn_explorer.session.corrections import corrected
from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import Part, show_tabs
from knn_explorer.views.predict.adding import adding
from knn_explorer.views.predict.batch import batch
from knn_explorer.views.predict.single import single

PARTS: dict[str, Part] = {
    "row": ("One row", lambda work: single(corrected(work))),
    "file": ("A file of rows", lambda work: batch(corrected(work))),
    "add": ("Add rows", lambda work: adding(corrected(work))),
}

show_tabs("Predict", "predict.part", PARTS)
why("predict")
