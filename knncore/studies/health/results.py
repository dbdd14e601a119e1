"""What a health check says. Sentences are plain text, and may hold users' names and labels."""

from dataclasses import dataclass, field
from typing import Any

from knncore.evaluation.validation import Validation


@dataclass(frozen=True)
class Remedy:
    """What to change so that a finding goes."""

    label: str
    data: dict[str, Any] = field(default_factory=dict)
    """Arguments of `Dataset.from_table`. Its mappings add to those given before."""
    model: dict[str, Any] = field(default_factory=dict)
    """Parameters of the estimator."""
    validation: Validation | None = None
    scoring: str | None = None


@dataclass(frozen=True)
class Finding:
    title: str
    sentence: str
    remedy: Remedy | None
    """None only where nothing but more rows would help."""
    measures: dict[str, float] = field(default_factory=dict)
    """The figures that the sentence quotes."""
    skews_scores: bool = True


@dataclass(frozen=True)
class Clear:
    """A check that found nothing to mend, and what it saw."""

    title: str
    sentence: str
    measures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Health:
    """Each check's result under its name, the most pressing first."""

    findings: dict[str, Finding]
    clear: dict[str, Clear]
    rows: int
    rows_used: int
    """Counts come from all rows. The models that measure an effect train on this many."""
    rows_scored: int
