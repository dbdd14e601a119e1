"""Tuning in sentences, as plain text. They may hold column names."""

from knn_explorer.ui import labels
from knn_explorer.ui.text import capitalised, joined
from knn_explorer.views.tune.compute import Result
from knncore.data.wording import shortened
from knncore.space.metrics import METRICS
from knncore.studies.tuning import Tuning
from knncore.studies.tuning.nested import Comparison

_OTHERS = {"linear": "a linear model", "boosting": "gradient boosting"}
_MOST_NAMED = 30
_LEARNED = {
    None: "",
    False: "The learned metric was tried too, and did no better on held-out rows.",
    True: "The learned metric beat the search's settings on held-out rows, and replaces them.",
}


def opening(table: Comparison, k: int) -> tuple[str, str]:
    """The claim and its grounds, before any search."""
    claim = f"Untuned, KNN gets {_scored(table, 'start')} on held-out rows, at K={k}."
    other = _best_other(table)
    theirs = f"{_OTHERS[other]}, at {_plain(table, other)}"
    if not table.difference("start", "baseline").is_better:
        return claim, f"{_like_the_baseline(table, 'start')}."
    if table.difference(other, "start").is_better:
        return claim, f"{capitalised(theirs)}, is clearly ahead. Tuning may catch up."
    if table.difference("start", other).is_better:
        return claim, f"That is clearly ahead of the best other model, {theirs}."
    return claim, f"The best other model, {theirs}, is too close to call."


def headline(result: Result) -> tuple[str, str]:
    """The claim and its grounds, after a search."""
    table, start = result.comparison, _plain(result.comparison, "start")
    how = "Tuned" if result.is_finished else "Stopped early"
    claim = f"{how}, KNN gets {_scored(table, 'tuned')} on rows that the search never saw."
    if table.difference("tuned", "start").is_better:
        change = f"That is a clear gain on the starting settings, at {start}."
    elif table.difference("start", "tuned").is_better:
        change = f"That is clearly worse than the starting settings, at {start}: keep those."
    else:
        change = f"That is within the noise of the starting settings, at {start}."
    other = _best_other(table)
    theirs = f"{_OTHERS[other]} gets {_plain(table, other)}"
    if not table.difference("tuned", "baseline").is_better:
        guess = _like_the_baseline(table, "tuned")
        if table.difference(other, "baseline").is_better:
            return claim, f"{guess}, while {theirs}: KNN is the wrong tool for this data."
        return claim, f"{guess}, and nor is any other model here."
    if table.difference(other, "tuned").is_better:
        return claim, f"{change} But {theirs}: KNN is the wrong tool for this data."
    if table.difference("tuned", other).is_better:
        return claim, f"{change} It beats {_OTHERS[other]}, at {_plain(table, other)}."
    return (
        claim,
        f"{change} Against {_OTHERS[other]}, at {_plain(table, other)}, it is too close to call.",
    )


def searching(found: Tuning, is_learning: bool) -> tuple[str, str]:
    score = found.score
    latest = f" Last step: {shortened(found.steps[-1].change, 60)}." if found.steps else ""
    return (
        f"Searching: {score.label} {score.text(found.search_score)}, from "
        f"{score.text(found.start_score)}.",
        "That is its own score, which flatters."
        + (" Now trying the learned metric." if is_learning else latest),
    )


def by_hand(table: Comparison, is_weighted: bool, features: int) -> tuple[str, str]:
    if not is_weighted:
        claim = f"With equal weights, the {table.score.label} is {_plain(table, 'equal')}."
        if features == 1:
            return claim, "With one feature, a weight can't change which rows are nearest."
        return claim, "Move a slider, and the score follows. A weight of 0 drops the feature."
    verdict = "within the noise of"
    if table.difference("hand", "equal").is_clear:
        verdict = "better than" if table.difference("hand", "equal").is_better else "worse than"
    return (
        f"These weights get {table.score.label} {_plain(table, 'hand')}, {verdict} "
        f"{_plain(table, 'equal')} with equal weights.",
        "Weights chosen by a score flatter it, so this is not a held-out one.",
    )


def found_settings(found: Tuning) -> str:
    choice = found.choice
    scaling = "no" if choice.scaling == "none" else labels.SCALINGS[choice.scaling].lower()
    metric = METRICS[choice.metric]
    scaled = f", {scaling} scaling," if metric.uses_scaling else ""
    texts = "texts by meaning, " * (choice.text == "meaning")
    return (
        f"K={choice.k}, {texts}the {metric.label} metric{scaled} and "
        f"the {labels.WEIGHTS[choice.weights]} weighting of neighbours."
    )


def dropped(found: Tuning) -> str:
    names = [shortened(name, 40) for name in found.dropped]
    if not names:
        undone = any(0 in step.choice.factors for step in found.steps)
        return "Every feature is back in use." if undone else "No feature was dropped."
    count = f"Dropped {len(names):,} of {len(found.names):,} features"
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more"]
    return f"{count}: {joined(names)}."


def search_notes(result: Result) -> list[str]:
    found = result.found
    ending = {"settled": "until nothing gained clearly", "budget": "its whole budget"}
    return [
        f"The search made {found.evaluations:,} evaluations, "
        f"{ending[found.ended or ''] if result.is_finished else 'and was stopped'}.",
        "The steps show its own score, which flatters. K is chosen again at each.",
        *(
            ["For classes, the Brier score decides a step."]
            if found.score.for_classification
            else []
        ),
        _LEARNED[found.learned_won],
        *found.notes,
    ]


def method(table: Comparison, validation: str) -> list[str]:
    said = [f"Scored on the same {table.rows_scored:,} rows, by {validation}."]
    if "tuned" in table.estimates and table.estimates["tuned"].blocks.folds > 1:
        said.append("Each fold had a search of its own, and the settings come from all the rows.")
    return [*said, "± is one standard error.", *table.notes]


def _like_the_baseline(table: Comparison, name: str) -> str:
    how = "not clearly" if table.difference(name, "baseline").size > 0 else "no"
    return f"That is {how} better than the baseline, at {_plain(table, 'baseline')}"


def _best_other(table: Comparison) -> str:
    return max(
        (n for n in _OTHERS if n in table.estimates),
        key=lambda n: table.difference(n, "baseline").size,
    )


def _scored(table: Comparison, name: str) -> str:
    found = table.estimates[name]
    return f"{table.score.label} {table.score.text(found.value, found.error)}"


def _plain(table: Comparison, name: str) -> str:
    return table.score.text(table.estimates[name].value)
