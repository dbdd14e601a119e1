"""What a search found, as plain text. It may hold column names."""

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.metric_names import candidate_name
from knn_explorer.ui.text import joined
from knncore.data.wording import counted, shortened
from knncore.space.metrics import METRICS
from knncore.studies.metrics.leaderboard import Candidate
from knncore.studies.tuning import Tuning

SET_BY_HAND = "Weights that were set by watching the score make it optimistic."
_MOST_NAMED = 12
_ENDINGS = {"settled": "until nothing gained clearly", "budget": "its whole budget"}


def found_settings(work: Workspace, found: Tuning) -> str:
    choice = found.choice
    metric = METRICS[choice.metric]
    distance = Candidate(
        choice.metric,
        metric.equivalent_scaling(choice.scaling) if "number" in work.data.schema.kinds else None,
        found.model.p,
        text=choice.text,
        aggregate=choice.aggregate,
        window=choice.window if metric.uses_window else None,
    )
    weighting = labels.WEIGHTS[choice.weights].lower()
    return f"{candidate_name(distance)}, at K={choice.k}, with {weighting} weighting."


def dropped(found: Tuning) -> str:
    names = [shortened(name, 40) for name in found.dropped]
    count = f"Dropped {len(names):,} of {len(found.names):,} features"
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more"]
    return f"{count}: {joined(names)}."


def search_notes(found: Tuning) -> list[str]:
    ending = _ENDINGS.get(found.ended or "", "and was stopped")
    said = [f"It made {counted(found.evaluations, 'evaluation')}, {ending}."]
    if found.steps:
        said.append("The steps show its own score, which is optimistic.")
    else:
        said.append("No change gained clearly.")
    if found.learned_won is False:
        said.append("The metrics that learn were tried, and not kept.")
    return said
