"""From the workspace to what the Tune page shows."""

import hashlib
from dataclasses import dataclass, fields, replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from knn_explorer.jobs.pool import Job, Request
from knn_explorer.session.calls import result_of
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.stored import from_document, to_document
from knn_explorer.session.workspace import Workspace
from knn_explorer.store.history import Record
from knncore import Dataset, Validation
from knncore.evaluation.scores import Scoring
from knncore.predict.estimators import KNNModel
from knncore.studies.tuning import Tuning
from knncore.studies.tuning.greedy import Step
from knncore.studies.tuning.nested import (
    Comparison,
    Nested,
    score_knn,
    score_others,
    score_tuned,
    tune_nested,
)
from knncore.studies.tuning.objective import Choice

_SEARCHED = (
    "k",
    "metric",
    "p",
    "scaling",
    "weights",
    "feature_weights",
    "algorithm",
    "text",
    "window",
)


@dataclass(frozen=True, eq=False)
class Result:
    """A search, finished or stopped, with its held-out score."""

    found: Tuning
    comparison: Comparison
    """Of "tuned", "start", "baseline", "linear" and "boosting"."""
    is_finished: bool

    def changes(self, work: Workspace) -> dict[str, Any]:
        """What `update` takes to apply it."""
        tuned = self.comparison.estimates["tuned"]
        return _searched(self.found.model) | {"tuned": work.pick("tune", tuned.value, tuned.error)}

    def is_applied(self, work: Workspace) -> bool:
        is_tuned = work.picked is not None and work.picked.by == "tune"
        return is_tuned and _searched(work.model) == _searched(self.found.model)


class _Search(BaseModel):
    """A search as its project keeps it. The fields' names are part of the stored formats."""

    model_config = ConfigDict(ser_json_inf_nan="constants")
    question: str
    start: dict[str, Any]
    """The settings that it began with, as a settings file has them."""
    choices: tuple[Choice, ...]
    is_finished: bool
    choice: Choice
    steps: tuple[Step, ...]
    start_score: float
    evaluations: int
    ended: str | None
    notes: tuple[str, ...]
    learned_won: bool | None


_SEARCHES = Record("tuning", _Search)


def has_seen_the_rows(work: Workspace) -> bool:
    """The settings were picked, by a search or by hand, from scores on this data."""
    return work.settings.tuned is not None or bool(work.settings.feature_weights)


def fair_start(work: Workspace) -> KNNModel:
    """Settings that have seen the held-out rows would carry them into the search, so those give
    way to the defaults."""
    if not has_seen_the_rows(work):
        return work.model
    return work.with_settings(**_unsearched(work)).model


def untuned(work: Workspace) -> Comparison:
    return _knn(work, "start", fair_start(work), False)


def other_models(work: Workspace, text: str, for_search: bool) -> Job[Comparison]:
    """First the baseline and a linear model, then gradient boosting too."""
    # The task, the decision and the texts alone, so that other settings keep the cached result.
    decision = {n: getattr(work.settings, n) for n in ("class_weight", "costs", "threshold")}
    plain = DEFAULTS.changed(**decision, text=text).model(work.classes)
    return work.submit("Fitting other models", score_others, plain, *_terms(work), for_search)


def start_search(work: Workspace, budget: int) -> None:
    """It goes on with nobody watching, and the project keeps what it found."""
    history, question = work.saved_history(), _question(work)
    start = to_document(DEFAULTS.changed(**_searched(fair_start(work))))

    def keep(nested: Nested) -> None:
        found = _Search(question=question, start=start, **vars(nested) | vars(nested.found))
        key = hashlib.sha256(found.model_dump_json().encode()).hexdigest()[:16]
        _SEARCHES.keep(history, key, found)

    if (earlier := search(work)) is not None and earlier.has_ended:
        earlier.discard()
    work.loader.pool.submit(replace(_request(work, budget), keep=keep))


def search(work: Workspace) -> Job[Nested] | None:
    """The job of the last search for this data, validation and score, if one is known."""
    return work.loader.pool.find(_request(work, 0))


def last_result(work: Workspace) -> Result | None:
    """The project's last search, or None if there is none for this data, validation and score."""
    question, names = _question(work), tuple(work.data.X.columns)
    kept = [each for each in _SEARCHES.all(work.history).values() if each.question == question]
    if not kept:
        return None
    last, settings = kept[-1], from_document(kept[-1].start).trusted()
    start = work.with_settings(
        **{name: getattr(settings, name) for name in _unsearched(work)}
    ).model
    others = other_models(work, last.choice.text, True)
    tuned = work.run("Scoring held-out rows", score_tuned, start, *_terms(work), last.choices)
    comparison = tuned | _knn(work, "start", start, True) | result_of(others)
    found = {f.name: getattr(last, f.name) for f in fields(Tuning) if hasattr(last, f.name)}
    model = last.choice.applied_to(start, names)
    tuning = Tuning(model=model, names=names, score=comparison.score, **found)
    return Result(tuning, comparison, last.is_finished)


def by_hand(work: Workspace) -> Comparison:
    """The current weights, as "hand", against "equal" ones."""
    equal = work.model.set_params(feature_weights=None)
    return _knn(work, "hand", work.model, False) | _knn(work, "equal", equal, False)


def _searched(model: KNNModel) -> dict[str, Any]:
    """The settings that a search may change."""
    given = model.get_params()
    given |= {
        "k": model.n_neighbors,
        "feature_weights": tuple((given["feature_weights"] or {}).items()),
    }
    return {name: given[name] for name in (*_SEARCHED, "aggregate") if name in given}


def _unsearched(work: Workspace) -> dict[str, Any]:
    """The defaults of those settings. A search chooses between means, and keeps a median."""
    names = _SEARCHED if work.settings.aggregate == "median" else (*_SEARCHED, "aggregate")
    return {name: getattr(DEFAULTS, name) for name in names}


def _request(work: Workspace, budget: int) -> Request[Nested]:
    """Keyed on the question alone, so that the page finds it whatever else is changed."""
    request = work.private.request("Tuning", tune_nested, fair_start(work), *_terms(work), budget)
    return replace(request, key=f"tuning {_question(work)}")


def _question(work: Workspace) -> str:
    """All that a search depends on and doesn't change. It is the same on any server."""
    unused = _unsearched(work) | {"data": DEFAULTS.data, "file": None}
    settings = work.settings.changed(**unused, target=work.data.target, task=work.data.task)
    rows = [work.source.fingerprint or "", *(batch.fingerprint for batch in work.loader.batches)]
    return hashlib.sha256(" ".join([settings.digest(), *rows]).encode()).hexdigest()[:16]


def _terms(work: Workspace) -> tuple[Dataset, Validation, Scoring]:
    return work.data, work.settings.splitting(), work.scoring


def _knn(work: Workspace, name: str, model: KNNModel, for_search: bool) -> Comparison:
    return work.run("Scoring held-out rows", score_knn, name, model, *_terms(work), for_search)
