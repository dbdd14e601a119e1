"""Predictions in sentences, as plain text."""

import numpy as np

from knn_explorer.ui.text import capitalised, joined
from knncore.data.wording import counted, number, shortened
from knncore.evaluation.estimates import compare
from knncore.evaluation.report import Report
from knncore.predict.files import FilePredictions
from knncore.predict.intervals import LEVEL
from knncore.studies.one_row import ExplainedRow, Strip

WEIGHTED_SHARES = "Class weights raise the rare classes' shares, so these are not probabilities."
_FLAG_NAMES = {
    "unreadable": "with a cell that can't be read",
    "unreadable_date": "with a date that can't be read",
    "ambiguous_date": "with a date that could be day first",
    "nothing": "with nothing to go on",
    "far": "far from all training rows",
    "out_of_range": "far outside a feature's range",
    "unseen": "with an unseen category",
    "filled": "resting on missing values",
    "no_words": "with no known word",
}


def answer_text(value: object, is_class: bool) -> str:
    return shortened(value, 60) if is_class else number(float(str(value)))


def support_text(explained: ExplainedRow) -> str:
    """What follows the answer, such as "with 80% of the vote of 5 neighbours"."""
    found, neighbours = explained.explanation, counted(explained.k, "neighbour")
    if found.class_shares is None:
        if explained.interval is None:
            return f"from {neighbours}"
        # Enough digits to tell the ends of a narrow interval apart.
        size, width = np.abs(explained.interval).max(), np.ptp(explained.interval)
        digits = int(np.clip(2 + np.log10(size / width), 3, 12)) if width else 3
        low, high = (number(end, digits) for end in explained.interval)
        return f"with a {LEVEL:.0%} interval of {low} to {high}"
    share, kind = (
        found.class_shares.loc[found.prediction],
        "class-weighted " * (found.rule == "class_weight"),
    )
    vote = f"with {share:.0%} of the {kind}vote of {neighbours}"
    if found.rule == "threshold":
        return f"{vote}, by the threshold"
    if found.expected_costs is not None:
        least, second = np.sort(found.expected_costs)[:2]
        return f"{vote}, at an expected cost of {number(least, 2)} against {number(second, 2)}"
    is_tied = np.isclose(found.class_shares, share).sum() > 1
    return vote + (", by a tie-break" if is_tied else "")


def tie_note(explained: ExplainedRow, most_listed: int) -> list[str]:
    rows = len(explained.explanation.rows)
    note = f"Rows tie at the K-th distance, so {rows:,} share the {counted(explained.k, 'vote')}."
    return [note + f" The first {most_listed} are listed." * (rows > most_listed)] * (
        rows > explained.k
    )


def flags_sentence(explained: ExplainedRow) -> str:
    doubt = ["the interval may not hold"] * (explained.is_remote and explained.interval is not None)
    return " ".join(f"{capitalised(phrase)}." for phrase in (*explained.flags.values(), *doubt))


def strip_sentence(strip: Strip) -> str:
    tried = "Ks and metrics" if len(strip.metrics) > 1 else "Ks"
    if strip.classes is None:
        low, high = number(strip.values.min()), number(strip.values.max())
        return f"Across {tried}, the answer runs from {low} to {high}."
    if strip.agreeing == strip.values.size:
        return f"All of these {tried} give the same answer."
    return f"Across {tried}, {strip.agreeing} of {strip.values.size} answers agree with it."


def file_sentence(predictions: FilePredictions) -> str:
    if not (flagged := int(predictions.is_flagged.sum())):
        return "None is flagged."
    if len(predictions.flag_counts) == 1:
        (flag,) = predictions.flag_counts
        return f"Flagged: {counted(flagged, 'row')} {_FLAG_NAMES[flag]}."
    kinds = [f"{count:,} {_FLAG_NAMES[flag]}" for flag, count in predictions.flag_counts.items()]
    return f"{flagged:,} {'is' if flagged == 1 else 'are'} flagged: {joined(kinds)}."


def score_sentence(report: Report) -> str:
    score, estimate = report.score, report.estimate
    own, theirs = score.text(estimate.value, estimate.error), score.text(report.baseline.value)
    start = f"On its {counted(len(report.index), 'labelled row')}, {score.label} is {own}"
    if compare(estimate, report.baseline).is_better:
        return f"{start}, where the baseline gets {theirs}."
    return f"{start}, which doesn't clearly beat the baseline's {theirs}."


def coverage_note(predictions: FilePredictions, report: Report) -> list[str]:
    if predictions.level is None:
        return []
    low, high = predictions.added.iloc[report.positions, 1:3].to_numpy().T
    share = np.mean((low <= report.actual) & (report.actual <= high))
    return [f"The {predictions.level:.0%} intervals hold {share:.0%} of the true values."]


def matches_note(predictions: FilePredictions) -> list[str]:
    note = (
        f"Rows that match a training row exactly: {predictions.exact_matches:,}. If they are the "
        "same rows, their answers say nothing of how good the model is."
    )
    return [note] if predictions.exact_matches else []


def change_sentence(before: ExplainedRow, after: ExplainedRow, added: int, own_rows: int) -> str:
    first, second = before.explanation, after.explanation
    is_class = first.class_shares is not None
    was, now = (answer_text(each.prediction, is_class) for each in (first, second))
    seated = int((second.rows >= own_rows).sum())
    among = (
        f"{seated or 'none'} of them among the neighbours"
        if added > 1
        else ("now among the neighbours" if seated else "not among the neighbours")
    )
    start = f"With {counted(added, 'added row')}, {among}, the answer"
    if was != now:
        return f"{start} moves from {was} to {now}."
    if first.class_shares is not None and second.class_shares is not None:
        shares = (
            f"{first.class_shares.loc[first.prediction]:.0%}",
            f"{second.class_shares.loc[second.prediction]:.0%}",
        )
        if shares[0] != shares[1]:
            return f"{start} stays {now}, but its share moves from {shares[0]} to {shares[1]}."
    return f"{start} stays {now}."
