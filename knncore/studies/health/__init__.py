"""Is anything in this data going to fool me? One function a check, and one registry."""

from collections.abc import Callable
from functools import partial

from knncore.data import Dataset
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import NeighborsBase
from knncore.progress import Progress, silent
from knncore.studies.health import data_checks, leaks, model_checks
from knncore.studies.health.inputs import CheckInputs, Clear, Finding, Health, Remedy

__all__ = ["CHECKS", "Clear", "Finding", "Health", "Remedy", "check_health"]

# In the order to mend them: a missing code can pass for a leak, and for repeated rows.
CHECKS: dict[str, Callable[[CheckInputs], Finding | Clear]] = {
    "missing_codes": data_checks.missing_codes,
    "leaks": leaks.leaks,
    "repeats": data_checks.repeats,
    "groups": data_checks.groups,
    "time_order": data_checks.time_order,
    "rare_classes": model_checks.rare_classes,
    "dominance": model_checks.dominance,
    "ties": model_checks.ties,
}
_WITHOUT_TARGET = ("missing_codes", "dominance")


def check_health(
    model: NeighborsBase,
    data: Dataset,
    validation: Validation | None = None,
    scoring: Scoring = None,
    progress: Progress | None = None,
) -> Health:
    """Look for what would mislead a score, or hold this model back, on this data.

    Parameters
    ----------
    model : KNNClassifier, KNNRegressor or NearestNeighbors
        It is left untouched.
    data : Dataset
        Without a target, only missing codes and dominant columns are checked.
    validation : Validation, optional
        How the model is validated. The default is automatic.
    scoring : str or (str, label), optional
        As in `sweep_k`: the score that findings quote.
    progress : callable, optional
        Called with the fraction done. Raise from it to stop.

    Returns
    -------
    Health
    """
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
