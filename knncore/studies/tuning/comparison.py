"""KNN beside the baseline, a linear model and gradient boosting, on the same held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from knncore.data import Dataset
from knncore.evaluation.estimates import Difference, Estimate, compare
from knncore.evaluation.held_out import notes_on_folds
from knncore.evaluation.other_models import OtherModel
from knncore.evaluation.scores import Score, Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.studies.tuning.choice import Choice
from knncore.studies.tuning.nested import outer_context


@dataclass(frozen=True, eq=False)
class Comparison:
    """Named models' scores on the same folds."""

    estimates: dict[str, Estimate]
    rows_scored: int
    notes: tuple[str, ...] = ()

    @property
    def score(self) -> Score:
        return next(iter(self.estimates.values())).score

    def __or__(self, other: "Comparison") -> "Comparison":
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return replace(self, estimates=self.estimates | other.estimates, notes=notes)

    def lead(self, first: str, second: str) -> Difference:
        return compare(self.estimates[first], self.estimates[second])


def score_knn(
    name: str,
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    for_search: bool,
    progress: Progress | None = None,
) -> Comparison:
    context = outer_context(model, data, validation, scoring, for_search)
    estimate = context.evaluate(model.params(), model.n_neighbors, progress)
    notes = context.notes + notes_on_folds(context.examples, context.folds[0], model.params())
    return Comparison({name: estimate}, context.rows_scored, notes)


def score_tuned(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    choices: Sequence[Choice],
    progress: Progress | None = None,
) -> Comparison:
    """As "tuned": each fold's test rows, under what that fold's own search chose."""
    context = outer_context(model, data, validation, scoring, True)
    names, predictions = context.examples.features.schema.names, []
    for at, (fold, choice) in enumerate(zip(context.folds, choices, strict=True)):
        own, params = context.with_folds([fold]), choice.params(model.params(), names)
        k = min(choice.k, own.smallest_training(params))
        predictions += own.predict(params, [k], progress=part(progress, at, len(choices)))
    return Comparison(
        {"tuned": context.scored(predictions).at(0)}, context.rows_scored, context.notes
    )


def score_others(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    for_search: bool,
    progress: Progress | None = None,
) -> Iterator[Comparison]:
    """First "baseline" and "linear", then "boosting". They share how the model weighs classes."""
    context = outer_context(model, data, validation, scoring, for_search)
    found = Comparison({"baseline": context.baseline}, context.rows_scored, context.notes)
    for step, kind in enumerate(("linear", "boosting")):
        other = OtherModel(kind, context, model.params())
        estimate = other.evaluate(part(progress, step, 2))
        found |= Comparison({kind: estimate}, context.rows_scored, other.notes)
        yield found
