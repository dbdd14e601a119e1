"""How good is this model, where is it wrong, and what should I decide?"""

from knn_explorer.session.tab import workspace
from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import Part, show_tabs
from knn_explorer.views.evaluate.decision import decision
from knn_explorer.views.evaluate.mistakes import mistakes
from knn_explorer.views.evaluate.runs import saved_runs
from knn_explorer.views.evaluate.scores import scores

parts: dict[str, Part] = {"scores": ("Scores", scores), "mistakes": ("Mistakes", mistakes)}
if workspace().is_classification:
    parts["decision"] = "Decision", decision
parts["runs"] = "Saved runs", saved_runs

show_tabs("Evaluate", "evaluate.part", parts)
why("evaluate")
