"""Is anything in this data going to fool me? One function a check, and one registry."""

from collections.abc import Callable

from knncore.data import Dataset
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.studies.health.checkup import Checkup
from knncore.studies.health.dominance import dominance
from knncore.studies.health.leaks import leaks
from knncore.studies.health.missing_codes import missing_codes
from knncore.studies.health.rare_classes import rare_classes
from knncore.studies.health.repeats import repeats
from knncore.studies.health.results import Clear, Finding, Health, Remedy
from knncore.studies.health.ties import ties
from knncore.studies.health.time_order import time_order

__all__ = ["CHECKS", "Clear", "Finding", "Health", "Remedy", "check_health"]

# In the order to mend them: a missing code can pass for a leak, and for repeated rows.
CHECKS: dict[str, Callable[[Checkup], Finding | Clear]] = {
    "missing_codes": missing_codes,
    "leaks": leaks,
    "repeats": repeats,
    "time_order": time_order,
    "rare_classes": rare_classes,
    "dominance": dominance,
    "ties": ties,
}


def check_health(
    model: KNNModel,
    data: Dataset,
    validation: Validation | None = None,
    scoring: str | None = None,
    progress: Progress | None = None,
) -> Health:
    """Run every check on `data`, for this model and this way of validating it."""
    checkup = Checkup(model, data, validation or Validation(), scoring)
    results = {}
    for step, (name, check) in enumerate(CHECKS.items()):
        checkup.progress = part(progress, step, len(CHECKS))
        checkup.progress(0)
        results[name] = check(checkup)
    return Health(
        findings={name: each for name, each in results.items() if isinstance(each, Finding)},
        clear={name: each for name, each in results.items() if isinstance(each, Clear)},
        rows=len(data.y),
        rows_used=len(checkup.rows),
        rows_scored=len(checkup.scored(len(checkup.rows))),
    )
