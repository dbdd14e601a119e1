"""What does it say for these new rows, and on what grounds?"""

from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import show_tabs
from knn_explorer.views.predict.adding import adding
from knn_explorer.views.predict.batch import batch
from knn_explorer.views.predict.single import single

PARTS = {"row": ("One row", single), "file": ("A file of rows", batch), "add": ("Add rows", adding)}

show_tabs("Predict", "predict.part", PARTS)
why("predict")
