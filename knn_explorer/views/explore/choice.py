"""Which picture Explore draws: the map, a model of two axes alone, or a slice."""

from knn_explorer.session.workspace import Workspace
from knn_explorer.views.explore import dial, scores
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
    if (full := scores.any_k_curve(work)) is None:
        return "slice"
    if get_metric(settings.metric).supervised or not suits_axes_alone(work):
        return "map"
    alone = scores.any_k_curve(work, work.axes)
    return "map" if alone is None or axes_clearly_lose(alone, full) else "alone"
