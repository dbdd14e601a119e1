"""What the Saved runs tab says, as plain text."""

from collections.abc import Sequence
from typing import Any

from knn_explorer.session.settings import Settings
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.score_sentences import score_text
from knn_explorer.views.evaluate.run_scores import Rank, ScoredRun
from knncore.data.wording import counted, shortened

_NAMES = {
    "k": "K",
    "p": "p",
    "weights": "neighbour weights",
    "kinds": "columns",
    "class_weight": "class weights",
    "algorithm": "search",
    "aggregate": "predicts with",
    "min_class_rows": "fewest rows of a class",
}
_LABELS = {
    "metric": labels.METRICS,
    "scaling": labels.SCALINGS,
    "weights": labels.WEIGHTS,
    "tie_break": labels.TIE_BREAKS,
    "class_weight": labels.CLASS_WEIGHTS,
    "aggregate": labels.AGGREGATES,
    "algorithm": labels.ALGORITHMS,
    "text": labels.TEXTS,
}
_VERDICTS = {
    Rank.ALONE: "No other run to compare it with.",
    Rank.BEST: "Best.",
    Rank.LEVEL: "Can't be told from the best.",
    Rank.BEHIND: "Clearly behind.",
}
_BY_COLUMN = ("kinds", "missing_codes", "feature_weights")
_UNSAID = ("k_range", "odd_k")
_MOST_LISTED = 3


def suggested_name(work: Workspace) -> str:
    return f"K={work.settings.k}, {labels.METRICS[work.settings.metric]}"


def headline(work: Workspace, rows: Sequence[ScoredRun]) -> tuple[str, str]:
    best = next((row for row in rows if row.rank is Rank.BEST), None)
    if len(rows) == 1:
        claim = "One run is saved." if rows[0].is_saved else "No run is saved yet."
        return claim, "Save a set-up and change something, to compare the two on the same folds."
    if best is None or best.expected is None:
        return "No two of these runs can be compared.", "Each one says why."
    name = f"“{best.run.name}”" if best.is_saved else "The set-up in use"
    claim = f"{name} leads, with {score_text(work, best.expected.value, best.expected.error)}."
    if level := sum(row.rank is Rank.LEVEL for row in rows):
        return claim, f"{counted(level, 'other run')} can't be told from it."
    return claim, "It is clearly ahead."


def verdict(row: ScoredRun) -> str:
    return _VERDICTS.get(row.rank) or f"Not compared: {row.obstacle}."


def differences(settings: Settings, work: Workspace) -> str:
    """A run's values, wherever the set-up in use has others."""
    groups = ("table", "dataset", "model", "validation")
    own = work.settings.group(*groups)
    said = (
        f"{_NAMES.get(name, name.replace('_', ' '))}: {_text(name, value, own[name], work)}"
        for name, value in settings.group(*groups).items()
        if value != own[name] and name not in _UNSAID
    )
    return " · ".join(said)


def _text(name: str, value: Any, own: Any, work: Workspace) -> str:
    if name in _BY_COLUMN and value is not None:
        theirs, ours = dict(value), dict(own or ())
        differing = [column for column in theirs | ours if theirs.get(column) != ours.get(column)]
        usual = 1 if name == "feature_weights" else None
        pairs = [f"{shortened(n, 20)} {_plain(theirs.get(n, usual))}" for n in differing]
        return _listed(pairs) or "none"
    if name == "orders":
        return _listed([shortened(n, 20) for n, _ in sorted(set(value) ^ set(own))])
    if name == "costs":
        return (
            _listed([f"{_class(work, a)} as {_class(work, b)} {c:g}" for a, b, c in value])
            or "none"
        )
    if name == "threshold":
        return f"{_class(work, value[0])} from {value[1]:.0%}" if value else "none"
    if name == "positive_class" and value is not None:
        return _class(work, value)
    return _LABELS.get(name, {}).get(value) or _plain(value)


def _class(work: Workspace, position: int) -> str:
    return shortened(work.classes[position], 20) if position < len(work.classes) else "a class"


def _plain(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "automatic", True: "yes", False: "no"}[value]
    return f"{value:.3g}" if isinstance(value, float) else shortened(value, 30).replace("_", " ")


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {counted(more, 'other')}" if more > 0 else "")
