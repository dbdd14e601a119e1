"""The windows and the ways to compare texts that the leaderboard and the tuning try unasked."""

from knncore.evaluation.context import Context
from knncore.space.features import Features
from knncore.space.series import step_positions
from knncore.space.text.column import TEXTS
from knncore.space.text.meaning import why_meaning_is_not_tried
from knncore.studies.series import distinct_windows

# Scored rows × training rows × the cells of one warping. Lower bounds spare most of them.
_MOST_WARPED_CELLS = 5e10


def windows_to_try(context: Context) -> tuple[list[float], tuple[str, ...]]:
    """Those that warp, the narrowest first, and a note if the widest would take too long."""
    steps = len(step_positions(context.training_data.features.schema))
    windows = [window for window in distinct_windows(steps) if window]
    pairs = context.rows_scored * len(context.training_data)
    quick = [w for w in windows if pairs * steps * 2 * w * steps <= _MOST_WARPED_CELLS]
    if (quick := quick or windows[:1]) == windows:
        return windows, ()
    return quick, (f"Windows over {quick[-1]:g} would be slow on these series, and are not tried.",)


def texts_to_try(features: Features, own: str) -> tuple[list[str], tuple[str, ...]]:
    """For a model whose `text` is `own`, and a note if meaning is not among them."""
    if not features.texts:
        return [], ()
    if own != "meaning" and (why := why_meaning_is_not_tried(features)):
        return [text for text in TEXTS if text != "meaning"], (why,)
    return list(TEXTS), ()
