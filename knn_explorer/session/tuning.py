"""A project's search for the best model: its job, its record, and what came of it."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace
from enum import Enum
from typing import Any

from pydantic import BaseModel, ConfigDict

from knn_explorer.jobs.pool import Job, Request
from knn_explorer.session.picks import keep_picks
from knn_explorer.session.settings import DEFAULTS, Settings
from knn_explorer.session.stored import from_document, to_document
from knn_explorer.session.workspace import Workspace
from knn_explorer.store.history import History, Record
from knncore import Dataset, Pick, Validation
from knncore.evaluation.estimates import Estimate, compare
from knncore.evaluation.headline import Headline
from knncore.evaluation.scores import SCORES, Scoring
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.studies.picking import tuning_pick
from knncore.studies.tuning import Tuning
from knncore.studies.tuning.greedy import Step
from knncore.studies.tuning.nested import Comparison, Nested, score_others, tune_nested
from knncore.studies.tuning.objective import Choice

_SEARCHED = (
    "k", "metric", "p", "window", "scaling", "weights", "feature_weights", "algorithm", "text",
    "aggregate",
)  # fmt: skip
_LABEL = "Finding the best model"
# Of the job's progress. The rest is for scoring what was found.
_SEARCHING = 0.85


@dataclass(frozen=True, eq=False)
class Searching:
    """What the job has so far. Only its last result has the pick."""

    question: str
    nested: Nested
    pick: Pick | None = None


class Search(BaseModel):
    """A search as its project keeps it. The fields' names are part of the stored formats."""

    model_config = ConfigDict(ser_json_inf_nan="constants", frozen=True)
    question: str
    target: str
    names: tuple[str, ...]
    scoring: str
    start: dict[str, Any]
    """The settings that it began with, as a settings file has them."""
    choices: tuple[Choice, ...]
    is_finished: bool
    has_pick: bool
    is_due: bool
    """It ran to its end, and has yet to be put to use or passed over."""
    choice: Choice
    steps: tuple[Step, ...]
    start_score: float
    evaluations: int
    ended: str | None
    learned_won: bool | None

    def start_changes(self) -> dict[str, Any]:
        return _searched(from_document(self.start).trusted())

    def tuning(self, work: Workspace) -> Tuning:
        kept = {f.name: getattr(self, f.name) for f in fields(Tuning) if f.name in vars(self)}
        model = self.choice.applied_to(_start_model(work, self.start_changes()), self.names)
        return Tuning(model=model, score=SCORES[self.scoring], notes=(), **kept)

    def changes(self, work: Workspace) -> dict[str, Any]:
        """All the settings that it found."""
        given = self.tuning(work).model.get_params()
        weights = tuple((given["feature_weights"] or {}).items())
        given |= {"k": given["n_neighbors"], "feature_weights": weights}
        return {name: given[name] for name in _SEARCHED if name in given}

    def is_in_use(self, work: Workspace) -> bool:
        own, found = work.model.get_params(), work.with_settings(**self.changes(work)).model
        return own | {"algorithm": found.algorithm} == found.get_params()

    def settle(self, history: History) -> None:
        self.model_copy(update={"is_due": False}).keep(history)

    def keep(self, history: History) -> None:
        identity = self.model_dump_json(exclude={"has_pick", "is_due"})
        _SEARCHES.keep(history, hashlib.sha256(identity.encode()).hexdigest()[:16], self)


_SEARCHES = Record("tuning", Search)


class Use(Enum):
    """How the model that a search found stands to the one in use."""

    IN_USE = "in use"
    BETTER = "better"
    NO_BETTER = "no better"


@dataclass(frozen=True, eq=False)
class Outcome:
    """A search, with the headlines of the settings that it began with and that it found."""

    search: Search
    changes: dict[str, Any]
    untuned: Headline
    tuned: Headline
    use: Use


class Standing(Enum):
    AHEAD = "clearly ahead of"
    LEVEL = "not clearly different from"
    BEHIND = "clearly behind"

    @classmethod
    def of(cls, first: Estimate, second: Estimate) -> "Standing":
        lead = compare(first, second)
        return cls.AHEAD if lead.is_better else cls.BEHIND if lead.is_worse else cls.LEVEL


def rival(own: Estimate, others: Comparison) -> tuple[str, Standing] | None:
    """The other model to set KNN beside, and how KNN stands to it. It is gradient boosting, unless
    a linear model does better still and is clearly ahead of KNN. None until both are scored."""
    if "boosting" not in others.estimates:
        return None
    standings = {n: Standing.of(own, others.estimates[n]) for n in ("boosting", "linear")}
    is_best = others.difference("linear", "boosting").size > 0
    name = "linear" if is_best and standings["linear"] is Standing.BEHIND else "boosting"
    return name, standings[name]


def other_models(work: Workspace, text: str | None = None) -> Job[Comparison]:
    """On the headline's folds: first the baseline and a linear model, then gradient boosting too.
    They take texts as the model does, or by `text`."""
    # The task, the decision and the texts alone, so that other settings keep the cached result.
    settings = work.settings_any_k
    decision = {n: getattr(settings, n) for n in ("class_weight", "costs", "threshold")}
    plain = DEFAULTS.changed(**decision, k=1, metric="euclidean", text=text or settings.text)
    terms = plain.model(work.classes), *_terms(work)
    return work.submit("Fitting other models", score_others, *terms, False)


def untuned_settings(work: Workspace) -> dict[str, Any]:
    """The defaults of all that a search may change. A median is not among that."""
    is_median = work.project.settings.aggregate == "median"
    return _searched(DEFAULTS.changed(aggregate="median") if is_median else DEFAULTS)


def start_search(work: Workspace, budget: int) -> None:
    """It goes on with nobody watching, and the project keeps what it found."""
    # Settings that have seen the held-out rows would carry them into the search.
    has_seen_the_rows = work.own_picks or work.settings_any_k.feature_weights
    start = untuned_settings(work) if has_seen_the_rows else _searched(work.project.settings)
    history, question = work.saved_history(), _question(work)
    about = {
        "question": question,
        "target": work.data.target,
        "scoring": work.score.name,
        "start": to_document(DEFAULTS.changed(**start)),
    }

    def keep(last: Searching) -> None:
        keep_picks(history, [last.pick] if last.pick else [])
        state = dict.fromkeys(("has_pick", "is_due"), last.pick is not None)
        Search.model_validate(vars(last.nested) | vars(last.nested.found) | about | state).keep(
            history
        )

    if (earlier := search_job(work)) is not None and earlier.has_ended:
        earlier.discard()
    terms = question, _start_model(work, start), *_terms(work), budget
    work.loader.pool.submit(replace(_request(work, *terms), keep=keep))


def renew_search(work: Workspace, budget: int) -> None:
    """Begin again if the rows, the folds or the costs changed before a search could be used."""
    job, due = search_job(work), [s for s in _SEARCHES.all(work.history).values() if s.is_due]
    so_far = None if job is None or job.has_ended else job.status.latest
    asked = {each.question for each in (*due, so_far) if each is not None}
    if not asked or asked == {_question(work)}:
        return
    for search in due:
        search.settle(work.history)
    if job is not None:
        job.discard()
    start_search(work, budget)


def search_job(work: Workspace) -> Job[Searching] | None:
    """The job of the project's last search, if that is known."""
    return work.loader.pool.find(_request(work))


def last_search(work: Workspace) -> Search | None:
    """The last one for these rows, folds and costs, or else the one whose model is in use. A
    finished one comes before any that was stopped."""
    subject = work.data.target, tuple(work.data.X.columns)
    kept = [s for s in _SEARCHES.all(work.history).values() if (s.target, s.names) == subject]
    if not kept:
        return None
    question = _question(work)
    found = [each for each in kept if each.question == question]
    found = found or [each for each in kept if each.has_pick and each.is_in_use(work)]
    return max(reversed(found), key=lambda each: each.is_finished, default=None)


def has_search_due(work: Workspace) -> bool:
    return any(each.is_due for each in _SEARCHES.all(work.history).values())


def last_outcome(work: Workspace) -> Outcome | None:
    """Of `last_search`. One that was stopped is scored first."""
    if (search := last_search(work)) is None:
        return None
    if not search.has_pick:
        search = _with_pick(work, search)
    changes = search.changes(work)
    tuned, own = work.with_settings(**changes).headline(), work.headline()
    if search.is_in_use(work):
        use = Use.IN_USE
    elif tuned.expected is None or own.expected is None:
        use = Use.BETTER
    else:
        gain = compare(tuned.expected, own.expected).size
        use = Use.BETTER if gain > 1e-9 * abs(own.expected.value) else Use.NO_BETTER
    untuned = work.with_settings(**search.start_changes()).headline()
    return Outcome(search, changes, untuned, tuned, use)


def find_best(
    question: str,
    start: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    budget: int,
    progress: Progress,
    executor: Executor | None = None,
) -> Iterator[Searching]:
    """The search as it goes, and last its pick."""
    terms = start, data, validation, scoring, budget
    for nested in tune_nested(*terms, executor, lambda done: progress(_SEARCHING * done)):
        yield Searching(question, nested)
    pick = tuning_pick(nested, *terms, lambda done: progress(_SEARCHING + (1 - _SEARCHING) * done))
    yield Searching(question, nested, pick)


def _with_pick(work: Workspace, search: Search) -> Search:
    nested = Nested(search.tuning(work), search.choices, search.is_finished)
    terms = _start_model(work, search.start_changes()), *_terms(work), max(search.evaluations, 1)
    work.keep_pick(work.run("Scoring what was found", tuning_pick, nested, *terms))
    (scored := search.model_copy(update={"has_pick": True})).keep(work.history)
    return scored


def _searched(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in _SEARCHED}


def _start_model(work: Workspace, start: dict[str, Any]) -> KNNModel:
    """With no threshold, and not at the best K, since both were picked on the held-out rows."""
    plain = work.with_dataset(work.project.settings.changed(**start, threshold=None))
    return plain.settings_any_k.model(work.classes)


def _request(work: Workspace, *terms: Any) -> Request[Searching]:
    """A project has one search at a time, so that a page finds it whatever has been changed."""
    return replace(work.private.request(_LABEL, find_best, *terms), key="tuning")


def _question(work: Workspace) -> str:
    """All that a search depends on and doesn't change: what its pick is scored under."""
    model, (data, validation, scoring) = _start_model(work, untuned_settings(work)), _terms(work)
    pick = Pick.of("tuning", model, model, data).scored(model, data, validation, work.score, 0, 0)
    return f"{pick.scored_under} {scoring} {model.params().aggregate}"


def _terms(work: Workspace) -> tuple[Dataset, Validation, Scoring]:
    return work.data, work.project.settings.splitting(), work.scoring
