"""Saved runs scored on the folds in use, and how each stands against the best."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from knn_explorer.state.items import TabItem
from knn_explorer.state.runs import Run
from knn_explorer.state.settings import Settings
from knn_explorer.state.sources import source_key
from knn_explorer.state.visitor import Visitor
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.text import md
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


_SCORED = TabItem[dict[Hashable, Scored]]("evaluate.runs")


def standings(person: Visitor, work: Workspace) -> list[Standing]:
    """The saved runs, newest first, after the set-up in use if that is not one of them."""
    saved = person.table.runs.all
    own = person.table.runs.of(person.settings)
    runs = [*([] if own else [Run.of(IN_USE, person.settings)]), *reversed(saved)]
    terms = work.key, work.settings.splitting(), work.scoring, work.settings.costs
    known, rows = _SCORED.get() or {}, []
    wanted = {(terms, run.settings) for run in runs}
    for run in runs:
        if (key := (terms, run.settings)) not in known:
            known = {k: each for k, each in known.items() if k in wanted}
            known = _SCORED.set(known | {key: _scored(person, work, run)})
        rows.append(Standing(run, known[key], run is (own or runs[0]), run in saved))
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


def _scored(person: Visitor, work: Workspace, run: Run) -> Scored:
    if source_key(run.settings) != source_key(person.settings):
        return Scored(run.settings, obstacle="its table is read or generated differently")
    if (run.settings.target, run.settings.task) == (person.settings.target, person.settings.task):
        asked = run.settings.changed(**person.settings.group("table", "validation"))
    else:
        asked = run.settings
    try:
        other = person.workspace_for(asked)
        if obstacle := _obstacle(work, other):
            return Scored(other.settings, obstacle=obstacle)
        with work.job(f"Scoring {md(quoted(run.name))}", score_on_same_folds) as extras:
            terms = work.model, work.data, work.cv, work.scoring, work.settings.seed
            estimate = score_on_same_folds(*terms, other.model, other.data.X, **extras)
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
