"""A greedy climb through the moves, which keeps only the gains that are clear of the noise."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from knncore.errors import KNNError
from knncore.evaluation.fanout import Fanout
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.studies.tuning.candidates import Batch, Move, Moves
from knncore.studies.tuning.choice import Choice
from knncore.studies.tuning.ground import Ground
from knncore.studies.tuning.objective import Outcome, Trial, clearance, evaluate, losses_of_guessing
from knncore.studies.tuning.result import Step, Tuning, in_words

KS = (*range(1, 11), 12, 14, 17, 20, 24, 29, 35, 42, 50, 60, 75, 100, 140, 200, 300, 500)
# The standard errors by which a change must gain. K is one smooth choice, so it needs the fewest.
CLEAR_K, CLEAR = 1.0, 1.5
# What is not this far ahead of a constant guess may be all noise, and must gain by as much.
CLEAR_OF_NOISE = 3.0


class Climb:
    """One search. What it tries next depends on its outcomes alone, never on who computed them."""

    def __init__(
        self, model: KNNModel, ground: Ground, budget: int, executor: Executor | None = None
    ) -> None:
        self._model, self._ground, self._budget = model, ground, budget
        self._names = ground.examples.features.schema.names
        self._fanout = Fanout(ground, executor)
        start = Choice.of(model, self._names)
        self._best = Outcome(replace(start, k=min(start.k, ground.largest_k)), np.nan, np.empty(0))
        self._notes = ground.notes
        if start.k > ground.largest_k:
            self._notes += (f"K starts at {ground.largest_k}, the rows in the smallest fold.",)
        self._start_score = np.nan
        self._guess_losses = losses_of_guessing(ground)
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
            score=self._ground.score,
            start_score=self._start_score,
            evaluations=self.evaluations,
            ended=self.ended,
            notes=self._notes,
        )

    def batches(self, progress: Progress) -> Iterator[None]:
        """Climb, pausing after each batch of evaluations. `progress` gets the budget's share."""
        self._begin(progress)
        yield
        self._try([Move("k", self.choice)], progress, max(50, 2 * self.choice.k))
        yield
        moves, steps_before = Moves(self._ground), -1
        while len(self._steps) > steps_before and self.evaluations < self._budget:
            steps_before = len(self._steps)
            for batch in moves.round():
                yield from self._follow(batch, progress)
        self.ended = "budget" if self.evaluations == self._budget else "settled"

    def _begin(self, progress: Progress) -> None:
        (start,) = self._evaluate([Trial(self.choice, (self.choice.k,))], progress)
        if np.isnan(start.score):
            raise KNNError(
                f"The rows to score on hold only one value of the target, so they have no "
                f"{self._ground.score.label}. Add rows, or choose another score."
            )
        self._best, self._start_score = start, start.score

    def _follow(self, batch: Batch, progress: Progress) -> Iterator[None]:
        while self.evaluations < self._budget:
            fresh = {m.choice: m for m in batch(self.choice) if self._is_fresh(m.choice)}
            if not fresh:
                return
            kept = self._try(list(fresh.values()), progress, 2 * self.choice.k + 4)
            yield
            if kept not in ("weight", "categories"):
                return

    def _is_fresh(self, choice: Choice) -> bool:
        return replace(choice, k=0) not in self._tried

    def _try(self, moves: list[Move], progress: Progress, most_k: int) -> str | None:
        """Evaluate rival moves, and keep the best of the clear gains. Returns its kind."""
        ground, before = self._ground, self._best
        moves = moves[: self._budget - self.evaluations]
        ks = {before.choice.k, *(k for k in KS if k <= min(most_k, ground.largest_k))}
        outcomes = self._evaluate([Trial(m.choice, tuple(sorted(ks))) for m in moves], progress)
        self._tried.update(replace(move.choice, k=0) for move in moves)
        clear = [
            (outcome, move, margin)
            for outcome, move in zip(outcomes, moves, strict=True)
            if (margin := clearance(before.losses, outcome.losses, ground.clusters))
            > self._needed(move, outcome)
        ]
        if not clear:
            return None
        outcome, move, margin = min(clear, key=lambda each: each[0].loss)
        self._keep(move.kind, outcome, margin)
        return move.kind

    def _needed(self, move: Move, outcome: Outcome) -> float:
        ground = self._ground
        if ground.score.sign * (outcome.score - self._best.score) < 0:
            return np.inf
        if move.kind == "k":
            return CLEAR_K
        signal = clearance(self._guess_losses, outcome.losses, ground.clusters)
        return CLEAR if signal >= CLEAR_OF_NOISE else CLEAR_OF_NOISE

    def _keep(self, kind: str, outcome: Outcome, margin: float) -> None:
        before, after = self.choice, outcome.choice
        weights = zip(self._names, before.factors, after.factors, strict=True)
        features = tuple(name for name, old, new in weights if old != new)
        change = in_words(kind, features, before, after)
        gain = self._ground.score.sign * (outcome.score - self._best.score)
        self._steps.append(
            Step(kind, features, change, after, outcome.score, gain, margin, self.evaluations)
        )
        self._best = outcome

    def _evaluate(self, trials: list[Trial], progress: Progress) -> list[Outcome]:
        def report(done: float) -> None:
            progress((self.evaluations + done * len(trials)) / self._budget)

        outcomes = list(self._fanout.map(evaluate, trials, report))
        self.evaluations += len(trials)
        return outcomes
