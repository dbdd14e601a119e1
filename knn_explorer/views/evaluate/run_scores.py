"""Each saved run's headline on the folds in use, and how it stands against the best."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from knn_explorer.session.project import Run
from knn_explorer.session.settings import Settings
from knn_explorer.session.tables import reading_of
from knn_explorer.session.workspace import Workspace
from knncore import KNNError, headline
from knncore.data.wording import quoted
from knncore.evaluation.estimates import Estimate, compare
from knncore.evaluation.headline import sweep_on_same_folds

IN_USE = "In use, not saved"


class Rank(Enum):
    NOT_COMPARED = auto()
    ALONE = auto()
    BEST = auto()
    LEVEL = auto()
    BEHIND = auto()


@dataclass(frozen=True, eq=False)
class ScoredRun:
    run: Run
    settings: Settings
    """With nothing left to "auto", where the run can be opened."""
    expected: Estimate | None = None
    obstacle: str = ""
    """Why there is no score to expect."""
    rank: Rank = Rank.NOT_COMPARED
    is_in_use: bool = False
    is_saved: bool = True


def scored_runs(work: Workspace) -> list[ScoredRun]:
    """The saved runs, newest first, after the set-up in use if that is not one of them."""
    saved, own = work.project.runs, work.project.run_of(work.project.settings)
    rows = [_in_use(work, run) if run is own else _scored(work, run) for run in reversed(saved)]
    if own is None:
        rows.insert(0, replace(_in_use(work, Run.of(IN_USE, work.settings)), is_saved=False))
    scores = {row: row.expected for row in rows if row.expected is not None}
    if not scores:
        return rows
    best = max(scores, key=lambda row: work.score.sign * scores[row].value)
    ranks = {
        row: Rank.BEHIND if compare(scores[best], expected).is_clear else Rank.LEVEL
        for row, expected in scores.items()
    }
    ranks[best] = Rank.BEST if len(scores) > 1 else Rank.ALONE
    return [replace(row, rank=ranks.get(row, row.rank)) for row in rows]


def _in_use(work: Workspace, run: Run) -> ScoredRun:
    expected = work.headline().expected
    obstacle = "it is being scored again" if expected is None else ""
    return ScoredRun(run, work.settings, expected, obstacle, is_in_use=True)


def _scored(work: Workspace, run: Run) -> ScoredRun:
    in_use = work.project.settings
    if reading_of(run.settings) != reading_of(in_use):
        return ScoredRun(run, run.settings, obstacle="its table is read or generated differently")
    if (run.settings.target, run.settings.task) == (in_use.target, in_use.task):
        asked = run.settings.changed(**in_use.group("table", "validation"))
    else:
        asked = run.settings
    costs, validation = work.model_any_k.params().costs, in_use.splitting()
    try:
        other = work.with_dataset(asked)
        if obstacle := _obstacle(work, other):
            return ScoredRun(run, other.settings_any_k, obstacle=obstacle)
        model, data = other.model, other.data
        terms = model, data, work.cv, work.scoring, costs, in_use.seed
        sweep = work.run(f"Scoring {quoted(run.name)}", sweep_on_same_folds, *terms)
        found = headline(model, data, validation, work.scoring, work.picks, sweep=sweep)
    except KNNError as error:
        return ScoredRun(run, run.settings, None, f"it can't be scored. {error}".removesuffix("."))
    # Going back would bring the run's own validation back too, so that is among its differences.
    own = run.settings.group("table", "validation").items()
    settings = other.settings.changed(**{n: v for n, v in own if v != getattr(asked, n)})
    # A pick's bias is in the units of the costs that it was scored by.
    is_priced_apart = work.score.uses_costs and model.params().costs != costs
    if found.is_stale or (found.pick is not None and is_priced_apart):
        return ScoredRun(run, settings, None, "it was picked under other folds, rows or costs")
    return ScoredRun(run, settings, found.expected)


def _obstacle(work: Workspace, other: Workspace) -> str:
    if not other.data.has_target:
        return "it has no target"
    if other.data.task != work.data.task:
        return f"its task is {other.data.task}"
    if other.data.y.name != work.data.y.name:
        return f"it predicts {quoted(other.data.y.name)}"
    return "" if other.data.y.equals(work.data.y) else "it keeps other rows"
