"""A greedy search, which keeps only the changes whose gains stand out from noise."""

from collections.abc import Hashable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from knncore.errors import KNNError
from knncore.evaluation.context import Context
from knncore.evaluation.estimates import t_statistic
from knncore.evaluation.scores import Score
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import embed_texts
from knncore.predict.params import Params
from knncore.predict.weighting import KERNELS
from knncore.progress import Progress
from knncore.space.metrics import get_metric
from knncore.studies.tuning.candidates import Batch, CandidateStep, CandidateSteps, other_aggregate
from knncore.studies.tuning.objective import Choice, Objective, Outcome

_KS = (*range(1, 11), 12, 14, 17, 20, 24, 29, 35, 42, 50, 60, 75, 100, 140, 200, 300, 500)

MIN_T = 1.5
"""The t statistic by which a change must lower the loss."""
MIN_T_OVER_BASELINE = 3.0
"""Settings not this far ahead of the baseline may be all noise, and must gain by as much."""
# K is one smooth choice, which is hard to overfit.
_MIN_T_FOR_K = 1.0
# Slopes need more neighbours than a mean does.
_MOST_K_FOR_SLOPES = 100


@dataclass(frozen=True)
class Step:
    """A change that the search kept. Its scores are the search's own, so they are optimistic.

    Attributes
    ----------
    kind : str
        "k", "text", "metric", "window", "scaling", "weights", "aggregate", "weight" (of one
        feature), "drop", "categories" (all their weights) or "relevance" (each by its own).
    features : tuple
        The names of those whose weights changed.
    change : str
        In words, such as "Latitude × 3".
    choice : Choice
        The settings after it. K is chosen again with every change.
    score, gain : float
        The score after it, and how much better that is than before, which is never below 0.
    clearance : float
        The paired t statistic of the fall in the loss, which is what decides.
    evaluations : int
        How many had been spent by then.
    """

    kind: str
    features: tuple[Hashable, ...]
    change: str
    choice: Choice
    score: float
    gain: float
    clearance: float
    evaluations: int


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The best settings so far. Its scores are optimistic: they are of the rows that chose them.

    Attributes
    ----------
    model : KNNClassifier or KNNRegressor
        An unfitted copy, with the settings found.
    steps : tuple of Step
    choice : Choice
        The settings found, with a weight for each of the features `names`.
    score : Score
        What `start_score` and `search_score` measure. Both are NaN before the first evaluation.
    evaluations : int
    ended : {"settled", "budget", "stopped"} or None
        None while the search goes on.
    notes : tuple of str
        Any sampling, and any repeated rows.
    learned_won : bool or None
        Whether `learned` or `forest` was kept. None if they were not tried.
    """

    model: KNNModel
    steps: tuple[Step, ...]
    choice: Choice
    names: tuple[Hashable, ...]
    score: Score
    start_score: float
    evaluations: int
    ended: str | None
    notes: tuple[str, ...]
    learned_won: bool | None = None

    @property
    def search_score(self) -> float:
        return self.steps[-1].score if self.steps else self.start_score

    @property
    def feature_weights(self) -> dict[Hashable, float]:
        """Of every feature. The learned metric scales features itself, and these multiply that."""
        return dict(zip(self.names, self.choice.factors, strict=True))

    @property
    def dropped(self) -> tuple[Hashable, ...]:
        return tuple(name for name, weight in self.feature_weights.items() if weight == 0)

    def __repr__(self) -> str:
        choice, text = self.choice, self.score.text
        named = {"metric": choice.metric, "scaling": choice.scaling, "weights": choice.weights}
        optional = ("window", "text", "aggregate")
        named |= {
            n: v for n in optional if (v := getattr(choice, n)) not in (None, getattr(Params, n))
        }
        lines = (
            f"K={choice.k}, {', '.join(f'{n}={v!r}' for n, v in named.items())}, on "
            f"{len(self.names) - len(self.dropped):,} of {len(self.names):,} features.",
            f"The search's own {self.score.label} went from {text(self.start_score)} to "
            f"{text(self.search_score)} ({self.ended or 'running'}; evaluations: "
            f"{self.evaluations}).",
            "That flatters. For a score to expect, give .model to evaluate(..., test=) with rows "
            "that the search never saw.",
        )
        return "\n".join([*lines, *self.notes])


class GreedySearch:
    """One search. What it tries next depends on its outcomes alone, never on the executor."""

    def __init__(
        self, model: KNNModel, context: Context, budget: int, executor: Executor | None = None
    ) -> None:
        self._objective = objective = Objective.of(context, model.params())
        self._model, self._budget, self._score = model, budget, context.score
        self._names = context.training_data.features.schema.names
        self._parallel, self._clusters = objective.on(executor), objective.clusters
        self._executor, self._sent = executor, set[tuple[int, bool, bool]]()
        self._largest_k = objective.context.smallest_training(objective.params)
        start = Choice.of(model, self._names)
        self._best = Outcome(replace(start, k=min(start.k, self._largest_k)), np.nan, np.empty(0))
        self._notes = objective.context.notes
        if start.k > self._largest_k:
            self._notes += (f"K starts at {self._largest_k}, the rows in the smallest fold.",)
        self._start_score = np.nan
        self._baseline_losses = objective.baseline_losses()
        self._steps: list[Step] = []
        self._tried: set[Choice] = set()
        self.evaluations = 0
        self.ended: str | None = None

    @property
    def choice(self) -> Choice:
        return self._best.choice

    def result(self) -> Tuning:
        return Tuning(
            model=self.choice.applied_to(self._model, self._names),
            steps=tuple(self._steps),
            choice=self.choice,
            names=self._names,
            score=self._score,
            start_score=self._start_score,
            evaluations=self.evaluations,
            ended=self.ended,
            notes=self._notes,
        )

    def batches(self, progress: Progress) -> Iterator[None]:
        """Search, pausing after each batch of evaluations. `progress` gets the fraction spent."""
        self._begin(progress)
        yield
        self._try([CandidateStep("k", self.choice)], progress, max(50, 2 * self.choice.k))
        yield
        candidates, steps_before = CandidateSteps(self._objective, self.choice), -1
        self._notes += candidates.notes
        # Adjusting would slow every evaluation after it, so it is tried once, with the last.
        most = self._budget - len(other_aggregate(self._objective, self.choice))
        while len(self._steps) > steps_before and self.evaluations < most:
            steps_before = len(self._steps)
            for batch in candidates.round():
                yield from self._follow(batch, most, progress)
        ended = "budget" if self.evaluations >= most else "settled"
        for choice in other_aggregate(self._objective, self.choice):
            most_k = max(_MOST_K_FOR_SLOPES, 2 * choice.k)
            self._try([CandidateStep("aggregate", choice)], progress, most_k)
            yield
        self.ended = ended

    def _begin(self, progress: Progress) -> None:
        (start,) = self._evaluate([(self.choice, (self.choice.k,))], progress)
        if np.isnan(start.score):
            raise KNNError(
                f"The rows to score on hold only one value of the target, so they have no "
                f"{self._score.label}. Add rows, or choose another score."
            )
        self._best, self._start_score = start, start.score

    def _follow(self, batch: Batch, most: int, progress: Progress) -> Iterator[None]:
        """Try a batch, and again while it gains by rescaling weights, up to `most` evaluations."""
        while self.evaluations < most:
            defined = self._objective.where_defined
            proposed = (replace(step, choice=defined(step.choice)) for step in batch(self.choice))
            fresh = {step.choice: step for step in proposed if self._is_fresh(step.choice)}
            if not fresh:
                return
            steps = list(fresh.values())[: most - self.evaluations]
            kept = self._try(steps, progress, 2 * self.choice.k + 4)
            yield
            if kept not in ("weight", "categories"):
                return

    def _is_fresh(self, choice: Choice) -> bool:
        return replace(choice, k=0) not in self._tried

    def _try(self, steps: list[CandidateStep], progress: Progress, most_k: int) -> str | None:
        """Evaluate alternatives, and keep the best of the clear gains. Returns its kind."""
        before = self._best
        steps = steps[: self._budget - self.evaluations]
        ks = {before.choice.k, *(k for k in _KS if k <= min(most_k, self._largest_k))}
        outcomes = self._evaluate([(step.choice, tuple(sorted(ks))) for step in steps], progress)
        self._tried.update(replace(step.choice, k=0) for step in steps)
        clear = [
            (outcome, step, t)
            for outcome, step in zip(outcomes, steps, strict=True)
            if (t := t_statistic(before.losses, outcome.losses, self._clusters))
            > self._t_needed(step, outcome)
        ]
        if not clear:
            return None
        outcome, step, t = min(clear, key=lambda each: each[0].loss)
        self._keep(step.kind, outcome, t)
        return step.kind

    def _t_needed(self, step: CandidateStep, outcome: Outcome) -> float:
        if self._score.sign * (outcome.score - self._best.score) < 0:
            return np.inf
        if step.kind == "k":
            return _MIN_T_FOR_K
        signal = t_statistic(self._baseline_losses, outcome.losses, self._clusters)
        return MIN_T if signal >= MIN_T_OVER_BASELINE else MIN_T_OVER_BASELINE

    def _keep(self, kind: str, outcome: Outcome, t: float) -> None:
        before, after = self.choice, outcome.choice
        weights = zip(self._names, before.factors, after.factors, strict=True)
        features = tuple(name for name, old, new in weights if old != new)
        change = _in_words(kind, features, before, after)
        gain = self._score.sign * (outcome.score - self._best.score)
        self._steps.append(
            Step(kind, features, change, after, outcome.score, gain, t, self.evaluations)
        )
        self._best = outcome

    def _embed(self, choices: list[Choice], progress: Progress) -> None:
        objective = self._objective
        variants = [choice.params(objective.params, self._names) for choice in choices]
        embed_texts(variants, objective.context.training_data.features, progress)
        columns = objective.context.training_data.features.texts
        ready = {(at, c.is_embedded, c.source.ngrams is not None) for at, c in columns.items()}
        if (ready := {each for each in ready if any(each[1:])}) != self._sent:
            # An executor's workers hold a copy from before these had their vectors or n-grams.
            self._parallel, self._sent = objective.on(self._executor), ready

    def _evaluate(
        self, tasks: list[tuple[Choice, tuple[int, ...]]], progress: Progress
    ) -> list[Outcome]:
        def report(done: float) -> None:
            progress((self.evaluations + done * len(tasks)) / self._budget)

        self._embed([choice for choice, _ in tasks], lambda done: report(0))
        outcomes = list(self._parallel.map(Objective.evaluate, tasks, report))
        self.evaluations += len(tasks)
        return outcomes


def _in_words(kind: str, features: tuple[Hashable, ...], before: Choice, after: Choice) -> str:
    pairs = zip(before.factors, after.factors, strict=True)
    old, new = next(((old, new) for old, new in pairs if old != new), (1.0, 1.0))
    subject = str(features[0]) if len(features) == 1 else f"{len(features):,} features"
    mean = "adjusted mean" if after.aggregate == "adjusted" else "plain mean"
    also = "" if after.aggregate == before.aggregate else f", {mean}"
    if get_metric(after.metric).uses_window:
        also += f", window {after.window:g}"
    return {
        "k": f"K={after.k}",
        "text": f"Texts by {after.text}",
        "metric": f"{get_metric(after.metric).label} metric{also}",
        "window": f"Window {after.window:g}",
        "scaling": f"{'No' if after.scaling == 'none' else after.scaling.capitalize()} scaling",
        "weights": f"{KERNELS[after.weights].label} weighting",
        "aggregate": mean.capitalize(),
        "weight": f"{subject} × {new / old:.2g}" if old else f"Restore {subject}",
        "drop": f"Drop {subject}",
        "categories": f"Categories × {new / (old or 1):.2g}",
        "relevance": "Weigh by relevance",
    }[kind]
