"""Is anything in this data going to fool me? One function a check, and one registry."""

from collections.abc import Callable
from functools import partial

from knncore.data import Dataset
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import NeighborsBase
from knncore.progress import Progress, silent
from knncore.studies.health.checks import (
    dominance,
    groups,
    missing_codes,
    rare_classes,
    repeats,
    ties,
    time_order,
)
from knncore.studies.health.inputs import CheckInputs, Clear, Finding, Health, Remedy
from knncore.studies.health.leaks import leaks

__all__ = ["CHECKS", "Clear", "Finding", "Health", "Remedy", "check_health"]

# In the order to mend them: a missing code can pass for a leak, and for repeated rows.
CHECKS: dict[str, Callable[[CheckInputs], Finding | Clear]] = {
    "missing_codes": missing_codes,
    "leaks": leaks,
    "repeats": repeats,
    "groups": groups,
    "time_order": time_order,
    "rare_classes": rare_classes,
    "dominance": dominance,
    "ties": ties,
}
_WITHOUT_TARGET = ("missing_codes", "dominance")


def check_health(
    model: NeighborsBase,
    data: Dataset,
    validation: Validation | None = None,
    scoring: Scoring = None,
    progress: Progress | None = None,
) -> Health:
    """Run every check that applies to `data`, for this model and this way of validating it."""
    inputs = CheckInputs(model, data, validation or Validation(), scoring, silent)
    results = {}
    checks = CHECKS if data.has_target else {name: CHECKS[name] for name in _WITHOUT_TARGET}
    for step, (name, check) in enumerate(checks.items()):
        inputs.progress = partial(_report, progress or silent, step / len(checks))
        inputs.progress(0)
        results[name] = check(inputs)
    return Health(
        findings={name: each for name, each in results.items() if isinstance(each, Finding)},
        clear={name: each for name, each in results.items() if isinstance(each, Clear)},
        rows=len(data.X),
        rows_used=len(inputs.training_data),
        rows_scored=inputs.context.rows_scored if data.has_target else 0,
    )


def _report(progress: Progress, done: float, _: float) -> None:
    progress(done)
