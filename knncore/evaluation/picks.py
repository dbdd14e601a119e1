"""The record of a search that chose settings by their scores, and which models it bears on."""

import hashlib
import json
import math
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from knncore.data import Dataset
from knncore.evaluation.scores import Score
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.space.metrics import get_metric

Search = Literal["leaderboard", "tuning"]

_K = "n_neighbors"
# The headline allows for picking a threshold afresh, and the index is no part of the model.
_NEVER_RECORDED = ("threshold", "algorithm")
_NEVER_TUNED = ("class_weight", "costs", "tie_break")
_OF_A_LEADERBOARD_ROW = (_K, "metric", "p", "scaling", "text")
_MINKOWSKI = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_DEFAULTS = {name: of for name, of in asdict(Params()).items() if name not in _NEVER_RECORDED}


@dataclass(frozen=True)
class Pick:
    """A leaderboard row or a tuning that was put to use.

    It holds only plain values: `dataclasses.asdict` gives JSON, and `Pick(**that)` reads it back.
    A project only ever adds picks, and their order doesn't matter.

    Attributes
    ----------
    by : {"leaderboard", "tuning"}
    target : str
    start, chosen : dict
        The model's parameters that the search was free to choose, before it and after.
    budget : int or None
        A tuning's, or None for the default.
    scored_under : str or None
        A digest of the rows, the folds, the score and the model's other parameters. None if it has
        not been scored.
    bias : float
        By how much the chosen model's scores are better than those of the search on rows that it
        never saw, beyond what picking K explains.
    error : float
        The ± of the search's score on those rows.
    """

    by: Search
    target: str
    start: dict[str, Any]
    chosen: dict[str, Any]
    budget: int | None = None
    scored_under: str | None = None
    bias: float = 0.0
    error: float = 0.0

    @classmethod
    def of(
        cls, by: Search, start: KNNModel, chosen: KNNModel, data: Dataset, budget: int | None = None
    ) -> "Pick":
        """The record of a search from one model to another, still to be scored."""
        before, after = _settings(start, data), _settings(chosen, data)
        if by == "tuning":
            names = [name for name in after if name not in _NEVER_TUNED]
        else:
            # A metric that learns is tried with the kernel that it is trained for.
            kernel = ["weights"] if get_metric(chosen.metric).supervised else []
            names = [*_OF_A_LEADERBOARD_ROW, *kernel, *(n for n in after if after[n] != before[n])]
        searched = ({name: each[name] for name in names} for each in (before, after))
        return cls(by, str(data.target), next(searched), next(searched), budget)

    def scored(
        self,
        model: KNNModel,
        data: Dataset,
        validation: Validation,
        score: Score,
        bias: float,
        error: float,
    ) -> "Pick":
        terms = _terms(self.chosen, _settings(model, data), data, validation, score)
        return replace(self, scored_under=terms, bias=max(0.0, float(bias)), error=float(error))


def find_pick(
    picks: Iterable[Pick], model: KNNModel, data: Dataset, validation: Validation, score: Score
) -> tuple[Pick | None, bool]:
    """The pick that this model comes from, if any, and whether it must be scored again."""
    if not (picks := bearing_on(picks, model, data)):
        return None, False
    settings = _settings(model, data)

    def rank(pick: Pick) -> tuple[Any, ...]:
        # A tuning's score already allows for picking the metric and the scaling.
        kept = sum(settings.get(name) == of for name, of in _without_k(pick.chosen).items())
        is_fresh = pick.scored_under == _terms(pick.chosen, settings, data, validation, score)
        return pick.by == "tuning", kept, is_fresh, pick.bias, pick.error, _json(vars(pick))

    found = max(picks, key=rank)
    return found, not rank(found)[2]


def bearing_on(picks: Iterable[Pick], model: KNNModel, data: Dataset) -> list[Pick]:
    """Those whose choices the model has kept."""
    if not (picks := [pick for pick in picks if pick.target == str(data.target)]):
        return []
    settings = _settings(model, data)
    return [pick for pick in picks if _bears_on(pick, settings)]


def _bears_on(pick: Pick, settings: Mapping[str, Any]) -> bool:
    chosen = _without_k(pick.chosen)
    # Those settings were there to be had without the search.
    if chosen in (_without_k(pick.start), {name: _DEFAULTS.get(name) for name in chosen}):
        return False
    # Tuned feature weights go on flattering when one is moved, or the metric is changed.
    tuned = _leanings(chosen) - _leanings(pick.start)
    if tuned and 2 * len(tuned & _leanings(settings)) >= len(tuned):
        return True
    return all(settings.get(name) == value for name, value in chosen.items())


def _leanings(settings: Mapping[str, Any]) -> set[tuple[str, bool]]:
    """Each weighted feature, and whether it counts for more than the others or less."""
    return {(name, weight > 1) for name, weight in (settings.get("feature_weights") or {}).items()}


def _without_k(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != _K}


def _settings(model: KNNModel, data: Dataset) -> dict[str, Any]:
    """A model's parameters as plain values, in one spelling for all that measure alike."""
    # A threshold would hide the class weights, which return when it is dropped.
    plain: Any = copy(model)
    plain.threshold = None
    params, kinds = plain.params(), data.schema.kinds
    name = _MINKOWSKI.get(params.p, "minkowski") if params.metric == "minkowski" else params.metric
    metric, weights = get_metric(name), (params.feature_weights or {}).items()
    scaling = metric.equivalent_scaling(params.scaling) if "number" in kinds else None
    values = {field.name: getattr(params, field.name) for field in fields(params)} | {
        "metric": getattr(name, "__name__", name),
        "p": params.p if metric.uses_p else _DEFAULTS["p"],
        "window": params.window if metric.uses_window else _DEFAULTS["window"],
        "scaling": scaling or _DEFAULTS["scaling"],
        "text": params.text if "text" in kinds else _DEFAULTS["text"],
        "feature_weights": {column: weight for column, weight in weights if weight != 1} or None,
    }
    return {_K: int(model.n_neighbors), **{name: _plain(values[name]) for name in _DEFAULTS}}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        keys = (", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in value)
        return dict(zip(keys, map(_plain, value.values()), strict=True))
    return value if value is None or isinstance(value, str) else float(value)


def _terms(
    searched: Collection[str],
    settings: Mapping[str, Any],
    data: Dataset,
    validation: Validation,
    score: Score,
) -> str:
    """Defaults are left out, so that a new parameter changes no stored digest."""
    fixed = {n: of for n, of in settings.items() if n not in searched and of != _DEFAULTS[n]}
    terms = [_rows_and_folds(data, validation), score.name, score.positive, fixed]
    return hashlib.sha256(_json(terms).encode()).hexdigest()[:16]


def _rows_and_folds(data: Dataset, validation: Validation) -> str:
    """Of the folds themselves, since two validations may give the same ones."""
    if validation not in data.measured:
        cells = pd.util.hash_pandas_object(pd.concat([data.X, data.y], axis=1), index=False)
        digest = hashlib.sha256(_json([data.task, data.kinds, validation.seed]).encode())
        cv = validation.cv(data)
        sides = [side for split in cv for side in split] if isinstance(cv, list) else []
        for numbers in (cells.to_numpy(), *sides):
            digest.update(np.append(numbers.astype("<i8"), -1).tobytes())
        data.measured[validation] = digest.hexdigest()
    return str(data.measured[validation])


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
