"""Tuning in sentences, as plain text. They may hold column names."""

from knn_explorer.ui import labels
from knn_explorer.ui.text import capitalised, joined, score_text
from knn_explorer.views.tune.compute import Comparison, Result
from knncore.data.wording import shortened
from knncore.studies.tuning import Tuning
from knncore.studies.tuning.standings import Standings

_RIVALS = {"linear": "a linear model", "boosting": "gradient boosting"}
_MOST_NAMED = 30


def opening(table: Standings, k: int) -> tuple[str, str]:
    """The claim and its grounds, before any search."""
    claim = f"Untuned, KNN gets {_scored(table, 'start')} on held-out rows, at K={k}."
    rival = _best_rival(table)
    theirs = f"{_RIVALS[rival]}, at {_plain(table, rival)}"
    if not table.beats_guessing("start"):
        return claim, f"{_like_a_guess(table, 'start')}."
    if table.is_ahead(rival, "start"):
        return claim, f"{capitalised(theirs)}, is clearly ahead. Tuning may close the gap."
    if table.is_ahead("start", rival):
        return claim, f"That is clearly ahead of its best rival, {theirs}."
    return claim, f"Its best rival, {theirs}, is too close to call."


def headline(result: Result) -> tuple[str, str]:
    """The claim and its grounds, after a search."""
    table, start = result.comparison.standings, _plain(result.comparison.standings, "start")
    how = "Tuned" if result.is_finished else "Stopped early"
    claim = f"{how}, KNN gets {_scored(table, 'tuned')} on rows that the search never saw."
    if table.is_ahead("tuned", "start"):
        change = f"That is a clear gain on the starting settings, at {start}."
    elif table.is_ahead("start", "tuned"):
        change = f"That is clearly worse than the starting settings, at {start}: keep those."
    else:
        change = f"That is within the noise of the starting settings, at {start}."
    rival = _best_rival(table)
    theirs = f"{_RIVALS[rival]} gets {_plain(table, rival)}"
    if not table.beats_guessing("tuned"):
        guess = _like_a_guess(table, "tuned")
        if table.beats_guessing(rival):
            return claim, f"{guess}, while {theirs}: KNN is the wrong tool for this data."
        return claim, f"{guess}, and nor is any other model here."
    if table.is_ahead(rival, "tuned"):
        return claim, f"{change} But {theirs}: KNN is the wrong tool for this data."
    if table.is_ahead("tuned", rival):
        return claim, f"{change} It beats {_RIVALS[rival]}, at {_plain(table, rival)}."
    return claim, f"{change} Its gap to {_RIVALS[rival]}, at {_plain(table, rival)}, is not clear."


def searching(found: Tuning) -> tuple[str, str]:
    score = found.score
    latest = f" Last step: {shortened(found.steps[-1].change, 30)}." if found.steps else ""
    return (
        f"Searching: {score.label} {score_text(score, found.search_score)}, from "
        f"{score_text(score, found.start_score)}.",
        "That is its own score, which flatters." + latest,
    )


def by_hand(table: Standings, is_weighted: bool) -> tuple[str, str]:
    if not is_weighted:
        claim = f"With equal weights, the {table.score.label} is {_plain(table, 'equal')}."
        return claim, "Move a slider, and the score follows. A weight of 0 drops the feature."
    verdict = "within the noise of"
    if table.is_ahead("hand", "equal") or table.is_ahead("equal", "hand"):
        verdict = "better than" if table.lead("hand", "equal") > 0 else "worse than"
    return (
        f"These weights get {table.score.label} {_plain(table, 'hand')}, {verdict} "
        f"{_plain(table, 'equal')} with equal weights.",
        "Weights chosen by a score flatter it, so this is not a held-out one.",
    )


def found_settings(found: Tuning) -> str:
    choice = found.choice
    scaling = "no" if choice.scaling == "none" else labels.SCALINGS[choice.scaling].lower()
    return (
        f"K={choice.k}, the {labels.METRICS[choice.metric]} metric, {scaling} scaling, and "
        f"the {labels.WEIGHTS[choice.weights]} weighting of neighbours."
    )


def dropped(found: Tuning) -> str:
    names = [shortened(name, 40) for name in found.dropped]
    if not names:
        return "No feature was dropped."
    count = f"Dropped {len(names):,} of {len(found.names):,} features"
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more"]
    return f"{count}: {joined(names)}."


def search_notes(result: Result) -> list[str]:
    found = result.found
    ending = {"settled": "until nothing gained clearly", "budget": "its whole budget"}
    return [
        f"The search made {found.evaluations:,} evaluations, "
        f"{ending.get(found.ended or '', 'and was stopped')}.",
        "The steps show its own score, which flatters. K is chosen again at each.",
        *(
            ["For classes, the Brier score decides a step."]
            if found.score.for_classification
            else []
        ),
        *found.notes,
    ]


def method(table: Standings, is_tuned: bool = False) -> list[str]:
    how = labels.validation_text(table.validation)
    if table.folds == 1 and table.validation.method == "folds":
        how = f"one of {how}"
    said = [f"Scored on the same {table.rows_scored:,} rows, by {how}."]
    if is_tuned and table.folds > 1:
        said.append("Each fold had a search of its own, and the settings come from all the rows.")
    return [*said, "± is one standard error, and a clear gap is over two, paired.", *table.notes]


def comparison_notes(comparison: Comparison) -> list[str]:
    table = comparison.standings
    return [*method(table, "tuned" in table.scores), *comparison.notes]


def _like_a_guess(table: Standings, name: str) -> str:
    how = "not clearly" if table.lead(name, "constant") > table.errors[name] else "no"
    return f"That is {how} better than a constant guess, at {_plain(table, 'constant')}"


def _best_rival(table: Standings) -> str:
    return max((n for n in _RIVALS if n in table.scores), key=lambda n: table.lead(n, "constant"))


def _scored(table: Standings, name: str) -> str:
    return f"{table.score.label} {score_text(table.score, table.scores[name], table.errors[name])}"


def _plain(table: Standings, name: str) -> str:
    return score_text(table.score, table.scores[name])
