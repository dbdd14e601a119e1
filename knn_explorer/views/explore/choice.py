"""Which picture Explore draws: the map, a model of two axes alone, or a slice."""

from contextlib import suppress

from knn_explorer.session.workspace import Workspace
from knn_explorer.views.explore import dial, scores
from knncore import KNNError
from knncore.space.metrics import get_metric
from knncore.studies.boundary import axes_clearly_lose
from knncore.studies.plane import suits_axes


def chosen_picture(work: Workspace) -> str:
    """The user's or, without one, the map wherever two axes clearly lose to the full model."""
    picture = work.settings.picture or _default(work)
    if picture == "map" or picture in plane_pictures(work):
        return picture
    return plane_pictures(work)[0]


def plane_pictures(work: Workspace) -> list[str]:
    """No spot on the components stands for a sentence, so text has no slice. A metric that means
    nothing on the two axes alone has only the slice."""
    if is_whole(work) or (work.start.has_text and not work.axes):
        return ["alone"]
    return ["alone", "slice"] if suits_axes_alone(work) else ["slice"]


def is_whole(work: Workspace) -> bool:
    """The axes are all the features."""
    return len(work.axes) == work.data.X.shape[1]


def suits_axes_alone(work: Workspace) -> bool:
    return is_whole(work) or suits_axes(work.settings.metric, work.data.X, work.axes)


def _default(work: Workspace) -> str:
    settings = work.settings
    is_in_use = settings.axes is not None or settings.edits or settings.voronoi
    if is_whole(work) or is_in_use or dial.chosen(work) != "k":
        return "alone"
    try:
        full = scores.cross_validated(work, with_own_k=False)
    except KNNError:
        # The folds are refused, as with too few rows. A boundary needs only one split.
        return "slice"
    if scores.outgrows_split(work, full):
        return "map"
    if not get_metric(settings.metric).supervised and suits_axes_alone(work):
        with suppress(KNNError):
            return "map" if axes_clearly_lose(scores.of_axes_alone(work, full), full) else "alone"
    return "map"
