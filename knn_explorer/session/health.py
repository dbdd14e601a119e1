"""The health check of a workspace, and the likely leak that every headline must mention."""

from contextlib import suppress
from dataclasses import dataclass, replace

from knn_explorer.session.painting import painted_points
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.tuning import untuned_settings
from knn_explorer.session.workspace import Workspace
from knncore import KNNError
from knncore.studies.health import Finding, Health, check_health

# A search has already weighed what these checks look at.
_OF_THE_DISTANCE = {"dominance", "ties"}


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    without: float
    """The score to expect without them."""


def checked_health(work: Workspace) -> Health:
    """Under settings that a search picked, the data is checked with untuned ones, which are far
    quicker and hide nothing."""
    # Where K follows the best, the score has already allowed for tied votes.
    skipped = {"ties"} if work.follows_best_k else set()
    if work.own_picks:
        work, skipped = work.with_settings(**untuned_settings(work)), set(_OF_THE_DISTANCE)
    terms = work.finder, work.data, work.settings.splitting(), work.scoring
    health = work.run("Checking the data", check_health, *terms)
    if painted_points(work.source) is not None:
        # A painting's classes may well part along one axis, which is no leak.
        skipped.add("leaks")
    findings = {name: of for name, of in health.findings.items() if name not in skipped}
    clear = {name: of for name, of in health.clear.items() if name not in skipped}
    return replace(health, findings=findings, clear=clear)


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
    # Settings that were picked with a leak say nothing of the model without it.
    changes = untuned_settings(work) if work.own_picks else {"k": work.project.settings.k}
    dropped = {"feature_weights": tuple((name, 0.0) for name in columns)}
    without = work.with_settings(**changes | dropped).headline()
    return Leak(columns, (without.expected or without.own).value)
