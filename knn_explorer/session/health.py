"""The health check of a workspace, and the likely leak that every headline must mention."""

from contextlib import suppress
from dataclasses import dataclass, replace

from knn_explorer.session.painting import painted_points
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.workspace import Workspace
from knncore import KNNError
from knncore.studies.health import Finding, Health, check_health


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    without: float
    """The score to expect without them."""


def checked_health(work: Workspace) -> Health:
    terms = work.finder, work.data, work.settings.splitting(), work.scoring
    health = work.run("Checking the data", check_health, *terms)
    if painted_points(work.source) is None:
        return health
    # A painting's classes may well part along one axis, which is no leak.
    return replace(health, findings={n: of for n, of in health.findings.items() if n != "leaks"})


def traps(work: Workspace) -> dict[str, Finding]:
    """The findings in a file that skew scores. They are found with the default model, so that
    moving a control doesn't repeat the search, and tuning can't hide a leak."""
    if work.source.built_in is None and work.data.has_target:
        with suppress(KNNError):
            found = checked_health(work.with_settings(**DEFAULTS.group("model"))).findings
            return {name: finding for name, finding in found.items() if finding.skews_scores}
    return {}


def likely_leak(work: Workspace) -> Leak | None:
    """Until the user leaves the columns out, or keeps them by setting their kind."""
    finding, decided = traps(work).get("leaks"), dict(work.settings.kinds)
    named = finding.remedy.data["kinds"] if finding and finding.remedy else ()
    if not (columns := tuple(name for name in named if name not in decided)):
        return None
    # Weights that were tuned with a leak say nothing of the model without it.
    without = work.with_settings(feature_weights=tuple((name, 0.0) for name in columns))
    return Leak(columns, without.sweep().expected_score)
