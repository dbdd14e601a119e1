"""The Dimensions page's results as plain text. None assumes the textbook's outcome."""

import math

from knncore.data.wording import counted, number
from knncore.studies.dimensions import (
    DIMENSIONS,
    ROWS_ALONG_A_FEATURE,
    Concentration,
    Hubs,
    Intrinsic,
    Locality,
    NoiseColumns,
    never_chosen,
    skew,
)

# The usual mark of a strongly skewed distribution.
_SKEW_OF_HUBS = 1.0
# Estimates run low, so only a clear shortfall counts as a thinner shape.
_THINNER = 0.75


def concentration_sentence(study: Concentration, dimensions: int) -> str:
    return (
        f"Among random rows in {counted(dimensions, 'dimension')}, the nearest is "
        f"{_percent(study.random_at(dimensions).contrast)} as far away as the farthest."
    )


def own_contrast_sentence(study: Concentration) -> str:
    like = study.like_dimensions
    like_text = f"over {DIMENSIONS[-1]:,}" if math.isinf(like) else f"about {like:,.0f}"
    return (
        f"In this data, with {counted(study.own_dimensions, 'dimension')}, it is "
        f"{_percent(study.own.contrast)}: like random rows in {like_text}."
    )


def edge_sentence(study: Locality) -> str:
    return (
        f"In this data's {counted(study.own_dimensions, 'dimension')}, a cube that holds "
        f"{100 * study.share:g}% of evenly spread rows spans "
        f"{_percent(float(study.edge(study.own_dimensions)))} of each axis."
    )


def cost_sentence(study: Locality) -> str:
    dimensions, along = study.own_dimensions, ROWS_ALONG_A_FEATURE
    needed = f"{along**dimensions:,}" if dimensions <= 9 else f"{along} to the power {dimensions:,}"
    return (
        f"A grid of {along} a side needs {needed} rows; one query on these {study.own_rows:,} "
        f"costs only {study.query_cost(dimensions):,} steps."
    )


def noise_sentence(study: NoiseColumns, count: int) -> str:
    """While the study is under way, it speaks of the largest count so far."""
    count = min(count, max(study.sweeps))
    score = study.sweeps[0].score
    before, after = (score.text(study.sweeps[at].expected_score) for at in (0, count))
    if not count:
        return f"With no noise columns, the {score.label} to expect is {before}."
    start = f"Adding {counted(count, 'noise column')}"
    if before == after:
        return f"{start} leaves the {score.label} at {before}."
    chance = "" if study.losses[count].is_clear else ", which chance could explain"
    return f"{start} takes the {score.label} from {before} to {after}{chance}."


def recovery_sentence(study: NoiseColumns) -> str:
    clean, score = study.sweeps[0], study.sweeps[0].score
    baseline = f"The baseline gets {score.text(clean.baseline)}"
    if not clean.beats_baseline:
        return f"{baseline}, so there was little to lose."
    if study.dropped is None:
        return f"{baseline}."
    recovered = score.text(study.dropped.expected_score)
    return f"{baseline}. With the noise dropped again, it is back at {recovered}."


def hubs_sentence(study: Hubs) -> str:
    own = skew(study.own)
    verdict = "has hubs" if own > _SKEW_OF_HUBS else "has no marked hubs"
    return (
        f"This data {verdict} (skew {own:z.1f}): the most popular row is chosen "
        f"{study.own.max():,.0f} times, and the average row {study.k}."
    )


def random_hubs_sentence(study: Hubs) -> str:
    dimensions, chosen = max(study.random.items(), key=lambda item: item[0])
    never = f", and {never_chosen(chosen):.0%} never are" * (never_chosen(chosen) >= 0.01)
    most = f"one is chosen {chosen.max():,.0f} times"
    return f"Among random rows in {dimensions} dimensions, {most}{never}."


def intrinsic_sentence(study: Intrinsic) -> str:
    estimate, dimensions = study.own.quoted, study.dimensions
    filled = number(estimate, 2)
    has = f"This data has {counted(dimensions, 'dimension')}"
    if estimate < _THINNER * dimensions:
        return f"{has}, but its rows fill only about {filled}."
    if estimate >= dimensions:
        return f"{has}, and its rows show no sign of filling fewer: the estimate is {filled}."
    return f"{has}, and its rows fill about {filled}."


def structure_sentence(study: Intrinsic, digits: Intrinsic | None) -> str:
    said = []
    if study.shuffled is not None:
        estimate = number(study.shuffled.quoted, 2)
        said.append(f"With its columns shuffled apart, the estimate is {estimate}.")
    if digits is not None:
        said.append(
            f"The digits' {digits.dimensions} varying pixels fill about "
            f"{number(digits.own.quoted, 2)}, which is why KNN still works on them."
        )
    return " ".join(said)


def _percent(share: float) -> str:
    return (
        f"{share:.0%}"
        if 0.095 <= share < 0.99
        else f"{share:.1%}"
        if share > 1e-3
        else "under 0.1%"
    )
