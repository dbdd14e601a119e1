"""The Dimensions page's results as plain text. None assumes the textbook's outcome."""

import math

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.score_sentences import miss
from knn_explorer.ui.shared_words import compared_by
from knncore.data.wording import counted, number
from knncore.space.metrics import METRICS
from knncore.studies.dimensions import (
    COUNTS,
    DIMENSIONS,
    ROWS_ALONG_A_FEATURE,
    Concentration,
    Hubs,
    Intrinsic,
    Locality,
    NoiseColumns,
    Strangers,
    never_chosen,
    skew,
)

_TEXT_DIMENSIONS = {
    "words": "word",
    "characters": "run of letters",
    "meaning": "coordinate of its meaning",
}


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


def noise_sentence(
    work: Workspace, rows: Strangers, scores: NoiseColumns | None, count: int
) -> str:
    """The scores may not have got as far as `count`."""
    if not count:
        return "With no noise columns, the nearest rows are true neighbours."
    share = rows.shares[COUNTS.index(count)]
    said = f"With {counted(count, 'noise column')}, {share:.0%} of the nearest are strangers"
    if scores is None or count not in scores.sweeps:
        return f"{said}."
    values = [scores.sweeps[at].expected_score for at in (0, count)]
    subject = "the miss" if miss(work, values[0]) else work.score.label
    if not scores.losses[count].is_clear:
        return f"{said}, and {subject} doesn't clearly change."
    before, after = (score_tick(work, value) for value in values)
    return f"{said}, and {subject} goes from {before} to {after}."


def score_tick(work: Workspace, value: float) -> str:
    return miss(work, value) or work.score.text(value)


def recovery_sentence(work: Workspace, study: NoiseColumns) -> str:
    if not study.sweeps[0].beats_baseline:
        return "The model doesn't clearly beat the baseline, so there was little to lose."
    if study.dropped is None:
        return ""
    recovered = score_tick(work, study.dropped.expected_score)
    return f"With the noise weighted 0, the score is back at {recovered}."


def text_note(work: Workspace) -> str:
    if not work.start.has_text:
        return ""
    return f"A text has a dimension for each {_TEXT_DIMENSIONS[compared_by(work)[0]]}."


def stand_in_note(work: Workspace) -> str:
    metric = METRICS[work.settings.metric]
    if not metric.supervised or metric.stand_in is None:
        return ""
    return (
        f"This study has no target to learn from, so it measures {labels.METRICS[metric.stand_in]} "
        "distance in place of the learned metric."
    )


def hubs_sentence(study: Hubs) -> str:
    own = skew(study.own)
    verdict = "has hubs" if study.has_hubs else "has no marked hubs"
    return (
        f"This data {verdict} (skew {own:z.1f}): the most popular row is chosen "
        f"{study.own.max():,.0f} times, and the average row {study.k}."
    )


def random_hubs_sentence(study: Hubs) -> str:
    dimensions, chosen = max(study.random.items(), key=lambda item: item[0])
    said = f"Among random rows in {dimensions} dimensions, one is chosen {chosen.max():,.0f} times"
    if never_chosen(chosen) >= 0.01:
        said += f", and {never_chosen(chosen):.0%} never are"
    return f"{said}."


def intrinsic_sentences(study: Intrinsic) -> tuple[str, str]:
    has = f"This data has {counted(study.dimensions, 'dimension')}"
    filled = number(study.own.quoted, 2)
    if study.shuffled is None:
        return f"{has}, and an intrinsic dimension of about {filled}.", ""
    shuffled = number(study.shuffled.quoted, 2)
    if study.verdict == "fewer":
        return (
            f"{has}, but its rows fill only about {filled}.",
            f"With its columns shuffled apart, the same estimate gives {shuffled}.",
        )
    return (
        f"{has}, and its rows show no clear sign of filling fewer.",
        f"The estimate is {filled}, and {shuffled} with the columns shuffled apart.",
    )


def digits_sentence(digits: Intrinsic | None) -> str:
    if digits is None:
        return ""
    return (
        f"The digits' {digits.dimensions} varying pixels fill about "
        f"{number(digits.own.quoted, 2)}, which is why KNN still works on them."
    )


def _percent(share: float) -> str:
    return (
        f"{share:.0%}"
        if 0.095 <= share < 0.99
        else f"{share:.1%}"
        if share > 1e-3
        else "under 0.1%"
    )
