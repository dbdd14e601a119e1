"""What each threshold would do to the score to expect, and the one to advise."""

from dataclasses import dataclass
from enum import Enum, auto

from knn_explorer.session.workspace import Workspace
from knncore import headline
from knncore.evaluation.decision import THRESHOLDS, ThresholdSweep
from knncore.evaluation.estimates import compare
from knncore.evaluation.headline import Headline, advised_threshold, headline_sweep, serves
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep
from knncore.predict.estimators import KNNModel


class Effect(Enum):
    """Of taking a threshold in place of the rule in use."""

    SAME_ROWS = auto()
    BETTER = auto()
    NO_BETTER = auto()
    CLEARLY_WORSE = auto()
    SCORE_UNMOVED = auto()


@dataclass(frozen=True, eq=False)
class Step:
    effect: Effect
    headline: Headline | None = None
    """What every page would then quote, unless a pick must first be scored again."""


@dataclass(frozen=True, eq=False)
class Choices:
    """Thresholds are in whole percents."""

    sweep: ThresholdSweep
    """In the project's score or, where no threshold moves that, in cost."""
    steps: dict[int, Step]
    nearest: int
    """The one that flags the rows that the rule in use does, or most nearly."""
    in_use: int | None
    advised: int | None


def choices(work: Workspace) -> Choices:
    """For two classes."""
    flagged, is_unmoved = work.classes[work.positive_class], work.score.needs_probabilities
    model = work.model.set_params(threshold=(flagged, 0.5))
    sweep = _sweep(work, model, "cost" if is_unmoved else work.scoring)
    assert isinstance(sweep, ThresholdSweep)
    percents = {round(100 * each): (flagged, float(each)) for each in THRESHOLDS}
    threshold = work.model.params().threshold
    in_use = next((at for at, each in percents.items() if each == threshold), None)
    apart = dict(zip(percents, _rows_apart(work, sweep), strict=True))
    closest = [at for at in percents if apart[at] == min(apart.values())]
    nearest = in_use or closest[len(closest) // 2]
    if is_unmoved:
        effects = {at: Effect.SCORE_UNMOVED if apart[at] else Effect.SAME_ROWS for at in percents}
        return Choices(sweep, {at: Step(of) for at, of in effects.items()}, nearest, in_use, None)

    terms, picks = (work.data, work.settings.splitting(), work.scoring), work.picks

    def without_picks(model: KNNModel) -> Headline:
        found = sweep if serves(sweep, model) else _sweep(work, model, work.scoring)
        return headline(model, *terms, sweep=found)

    def step(at: int) -> Step:
        then = headline(model.set_params(threshold=percents[at]), *terms, picks, sweep=sweep)
        if not apart[at]:
            return Step(Effect.SAME_ROWS)
        if now.is_stale:
            # A pick's bias comes off both alike, so they can be compared without it.
            return Step(_effect(without_picks(model), unpicked))
        return Step(_effect(then, now), then)

    now = work.headline()
    unpicked = without_picks(work.model) if now.is_stale else now
    found = {at: step(at) for at in percents}
    best = advised_threshold(sweep, without_picks(work.model.set_params(threshold=None)))
    advised = None if best is None else round(100 * best)
    if advised is not None and found[advised].effect is not Effect.BETTER:
        advised = None
    return Choices(sweep, found, nearest, in_use, advised)


def _sweep(work: Workspace, model: KNNModel, scoring: Scoring) -> Sweep | ThresholdSweep:
    terms = model, work.data, work.settings.splitting(), scoring
    return work.run("Scoring each threshold", headline_sweep, *terms)


def _rows_apart(work: Workspace, sweep: ThresholdSweep) -> list[int]:
    """By how many rows each threshold's counts differ from those of the rule in use."""
    report = work.held_out()
    assert report.classes is not None
    at = report.classes.tolist().index(sweep.flagged)
    hits, false_alarms = report.confusion[[at, 1 - at], at]
    return list(abs(sweep.hits - hits) + abs(sweep.false_alarms - false_alarms))


def _effect(then: Headline, now: Headline) -> Effect:
    assert then.expected is not None and now.expected is not None
    lead = compare(then.expected, now.expected)
    if lead.is_worse:
        return Effect.CLEARLY_WORSE
    shows = then.score.text(then.expected.value) != now.score.text(now.expected.value)
    return Effect.BETTER if lead.size > 0 and shows else Effect.NO_BETTER
