"""Saved runs scored on the folds in use, and how each stands against the best."""

from dataclasses import dataclass, replace

from knn_explorer.session.project import Run
from knn_explorer.session.settings import Settings
from knn_explorer.session.tables import reading_of
from knn_explorer.session.workspace import Workspace
from knncore import KNNError
from knncore.data.wording import quoted
from knncore.evaluation.estimates import Difference, Estimate, compare
from knncore.studies.same_folds import score_on_same_folds

IN_USE = "In use, not saved"


@dataclass(frozen=True, eq=False)
class Scored:
    settings: Settings
    """With nothing left to "auto", where the run can be opened."""
    estimate: Estimate | None = None
    obstacle: str = ""
    """Why there is no estimate."""
    held_out: tuple[float, float] | None = None
    """For picked settings: the pick's score on rows that had no part in it, and its error."""
    flatters: bool = False
    """The settings have seen these rows, and no held-out score holds for them."""

    @property
    def shown(self) -> tuple[float, float]:
        """The score and its standard error."""
        assert self.estimate is not None
        return self.held_out or (self.estimate.value, self.estimate.error)


@dataclass(frozen=True, eq=False)
class Standing:
    run: Run
    scored: Scored
    is_in_use: bool
    is_saved: bool = True
    behind: Difference | None = None
    """The best run's lead. None for the best itself, and for a run without an honest score."""
    is_best: bool = False


def standings(work: Workspace) -> list[Standing]:
    """The saved runs, newest first, after the set-up in use if that is not one of them."""
    saved, own = work.project.runs, work.project.run_of(work.project.settings)
    runs = [*([] if own else [Run.of(IN_USE, work.project.settings)]), *reversed(saved)]
    rows = [
        Standing(run, _scored(work, run), run is (own or runs[0]), run in saved) for run in runs
    ]
    honest = [row for row in rows if row.scored.estimate is not None and not row.scored.flatters]
    if not honest:
        return rows
    best = max(honest, key=lambda row: work.score.sign * row.scored.shown[0])
    ranked = {row: replace(row, behind=lead(best.scored, row.scored)) for row in honest}
    ranked[best] = replace(best, is_best=True)
    return [ranked.get(row, row) for row in rows]


def lead(first: Scored, second: Scored) -> Difference:
    """The difference of the scores that are shown.

    A pick's held-out score can't be paired fold by fold. So the margin is that of the plain scores,
    widened by as much as the held-out ones move the difference: a verdict must hold for both.
    """
    assert first.estimate is not None and second.estimate is not None
    plain = compare(first.estimate, second.estimate)
    if first.held_out is None and second.held_out is None:
        return plain
    size = first.estimate.score.sign * (first.shown[0] - second.shown[0])
    return Difference(size, plain.margin + abs(size - plain.size))


def _scored(work: Workspace, run: Run) -> Scored:
    in_use = work.project.settings
    if reading_of(run.settings) != reading_of(in_use):
        return Scored(run.settings, obstacle="its table is read or generated differently")
    if (run.settings.target, run.settings.task) == (in_use.target, in_use.task):
        asked = run.settings.changed(**in_use.group("table", "validation"))
    else:
        asked = run.settings
    try:
        other = work.with_dataset(asked)
        if obstacle := _obstacle(work, other):
            return Scored(other.settings, obstacle=obstacle)
        terms = work.model, work.data, work.cv, work.scoring, work.settings.seed
        label = f"Scoring {quoted(run.name)}"
        estimate = work.run(label, score_on_same_folds, *terms, other.model, other.data.X)
    except KNNError as error:
        return Scored(run.settings, obstacle=f"it can't be scored. {error}".removesuffix("."))
    # Going back would bring the run's own validation back too, so that is among its differences.
    own = run.settings.group("table", "validation").items()
    settings = other.settings.changed(**{n: v for n, v in own if v != getattr(asked, n)})
    picked = other.picked
    if picked is not None and _is_scored_alike(work, other):
        return Scored(settings, estimate, held_out=(picked.held_out, picked.error))
    has_seen_the_rows = asked.tuned is not None or bool(asked.feature_weights)
    return Scored(settings, estimate, flatters=has_seen_the_rows)


def _obstacle(work: Workspace, other: Workspace) -> str:
    if not other.data.has_target:
        return "it has no target"
    if other.data.task != work.data.task:
        return f"its task is {other.data.task}"
    if other.data.y.name != work.data.y.name:
        return f"it predicts {quoted(other.data.y.name)}"
    return "" if other.data.y.equals(work.data.y) else "it keeps other rows"


def _is_scored_alike(work: Workspace, other: Workspace) -> bool:
    ours, theirs = work.settings, other.settings
    has_same_costs = not work.score.uses_costs or ours.costs == theirs.costs
    return (work.scoring, ours.splitting()) == (
        other.scoring,
        theirs.splitting(),
    ) and has_same_costs
