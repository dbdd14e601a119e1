"""How good is this model, where is it wrong, and what should I decide?"""

from knn_explorer.session.tab import workspace
from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import Part, show_tabs
from knn_explorer.views.evaluate.by_column import by_column
from knn_explorer.views.evaluate.calibration import calibration_tab
from knn_explorer.views.evaluate.decision import decision
from knn_explorer.views.evaluate.mistakes import mistakes
from knn_explorer.views.evaluate.runs import saved_runs
from knn_explorer.views.evaluate.scores import on_folds, on_test_file

of_classes: dict[str, Part] = {
    "decision": ("Decision", decision),
    "calibration": ("Calibration", calibration_tab),
}

show_tabs(
    "Evaluate",
    "evaluate.part",
    {
        "scores": ("Scores", on_folds),
        "mistakes": ("Mistakes", mistakes),
        "columns": ("By column", by_column),
        **(of_classes if workspace().is_classification else {}),
        "file": ("Test file", on_test_file),
        "runs": ("Saved runs", saved_runs),
    },
)
why("evaluate")
