"""Predictions in sentences, as plain text."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import amount, score_text
from knn_explorer.ui.text import capitalised, joined, md
from knn_explorer.views.predict.compute import Ranking, Unlearned, added_neighbours
from knncore.data.wording import counted, number, quoted, shortened
from knncore.evaluation.report import Report
from knncore.predict.estimators import KNNModel
from knncore.predict.files import FilePredictions
from knncore.predict.intervals import LEVEL
from knncore.studies.comparables import display_unit
from knncore.studies.gains import Gains
from knncore.studies.one_row import ExplainedRow

_MOST_CLASSES_COUNTED = 4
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


def answer_writer(work: Workspace) -> Callable[[Any], str]:
    """Writes a class, or a number in the target's units and to the same digit wherever it is."""
    if work.is_classification:
        return lambda label: shortened(label, 60)
    unit = display_unit(work.data.y.to_numpy(float))

    def written(value: float) -> str:
        units = round(value / unit)
        return amount(work, units * unit, min(len(str(abs(units))), 15))

    return written


def answer_text(work: Workspace, value: object) -> str:
    return answer_writer(work)(value)


def class_text(work: Workspace, label: object) -> str:
    return f"{shortened(work.data.y.name, 24)} = {shortened(label, 24)}"


def support_text(work: Workspace, explained: ExplainedRow) -> str:
    """What follows the answer, such as "with a probability of 80% from 5 neighbours"."""
    found, neighbours = explained.explanation, counted(explained.k, "neighbour")
    if found.probabilities is None or found.class_shares is None:
        if explained.interval is None:
            return f"from {neighbours}"
        # Enough digits to tell the ends of a narrow interval apart.
        size, width = np.abs(explained.interval).max(), np.ptp(explained.interval)
        digits = int(np.clip(2 + np.log10(size / width), 3, 12)) if width else 3
        low, high = (amount(work, end, digits) for end in explained.interval)
        return f"with a {LEVEL:.0%} interval of {low} to {high}"
    probability = found.probabilities.loc[found.prediction]
    said = f"with a probability of {probability:.0%} from {neighbours}"
    if found.rule == "threshold":
        return f"{said}, by the threshold"
    if found.expected_costs is not None:
        least, second = np.sort(found.expected_costs)[:2]
        return f"{said}, at an expected cost of {number(least, 2)} against {number(second, 2)}"
    if np.isclose(found.class_shares, found.class_shares.max()).sum() > 1:
        return f"{said}, by a tie-break"
    if (found.probabilities > probability - 1e-9).sum() > 1:
        return f"{said}, as rare classes count for more"
    return said


def by_hand_sentence(work: Workspace, found: ExplainedRow, own: ExplainedRow, struck: int) -> str:
    """As Markdown."""
    now, was = (md(answer_text(work, each.explanation.prediction)) for each in (found, own))
    return (
        f":orange-badge[Changed by hand] With {counted(struck, 'comparable')} struck out, "
        f"**{md(shortened(work.data.y.name, 40))} = {now}**. The model's own answer is {was}."
    )


def tie_note(explained: ExplainedRow, most_listed: int) -> list[str]:
    if (rows := len(explained.explanation.rows)) <= explained.k:
        return []
    note = f"Rows tie at the K-th distance, so {rows:,} share the {counted(explained.k, 'vote')}."
    return [note, f"The first {most_listed} are listed."] if rows > most_listed else [note]


def flags_sentence(explained: ExplainedRow) -> str:
    phrases = list(explained.flags.values())
    if explained.is_remote and not phrases:
        phrases.append("its nearest rows are unusually far")
    if explained.is_remote and explained.interval is not None:
        phrases.append("the interval may not hold")
    return " ".join(f"{capitalised(phrase)}." for phrase in phrases)


def file_sentence(
    work: Workspace, model: KNNModel, found: FilePredictions, ranking: Ranking
) -> str:
    start = f"Predicted {counted(len(found.own), 'row')}"
    if ranking.label is not None:
        count, name = ranking.flagged or 0, class_text(work, model.classes_[ranking.label])
        return f"{start}: {f'{count:,}' if count else 'none'} flagged as {name}."
    if not work.is_classification:
        low, high = (amount(work, end) for end in (ranking.values.min(), ranking.values.max()))
        return f"{start}: {high}." if low == high else f"{start}, from {high} down to {low}."
    counts = found.added.iloc[:, 0].value_counts()
    first = (
        counts if len(counts) <= _MOST_CLASSES_COUNTED else counts.iloc[: _MOST_CLASSES_COUNTED - 1]
    )
    parts = [f"{count:,} as {quoted(shortened(label, 24))}" for label, count in first.items()]
    if others := counts.sum() - first.sum():
        parts.append(f"{others:,} as others")
    return f"{start}: {joined(parts)}."


def catch_sentence(gains: Gains, ranking: Ranking, top: int, name: str) -> str:
    expected, low, high = (each[top - 1] for each in (gains.expected, gains.low, gains.high))
    said = (
        f"By held-out rows, the top {top:,} will catch about {expected:,.0f} with {name} "
        f"({low:,.0f} to {high:,.0f}), where {top:,} at random would catch "
        f"{gains.by_chance(top):,.0f}."
    )
    if ranking.caught is None:
        return said
    return f"{said} In this file they catch {ranking.caught[top - 1]:,} of {ranking.caught[-1]:,}."


def ranking_ties_note(ranking: Ranking, top: int) -> list[str]:
    ranked = ranking.values[ranking.order]
    if not (beyond := int((ranked[top:] == ranked[top - 1]).sum())):
        return []
    return [f"{counted(beyond, 'more row')} would tie with the last. Equals are in file order."]


def warnings_sentence(predictions: FilePredictions) -> str:
    start = f"Warnings on {counted(int(predictions.is_flagged.sum()), 'row')}"
    if len(predictions.flag_counts) == 1:
        return f"{start} {_FLAG_NAMES[next(iter(predictions.flag_counts))]}"
    kinds = [f"{count:,} {_FLAG_NAMES[flag]}" for flag, count in predictions.flag_counts.items()]
    return f"{start}: {joined(kinds)}"


def score_sentence(work: Workspace, report: Report) -> str:
    own = score_text(work, report.estimate.value, report.estimate.error)
    said = f"Its {counted(len(report.index), 'labelled row')} get {own}"
    if (difference := report.against_baseline) is None:
        return f"{said}."
    theirs = report.score.text(report.baseline.value)
    if difference.is_better:
        return f"{said}, where the baseline gets {theirs}."
    return f"{said}, which doesn't clearly beat the baseline's {theirs}."


def coverage_note(predictions: FilePredictions, report: Report) -> list[str]:
    if predictions.level is None:
        return []
    low, high = predictions.added.iloc[report.positions, 1:3].to_numpy().T
    share = np.mean((low <= report.actual) & (report.actual <= high))
    return [f"The {predictions.level:.0%} intervals hold {share:.0%} of the true values."]


def change_sentence(work: Workspace, before: ExplainedRow, after: ExplainedRow) -> str:
    first, second = before.explanation, after.explanation
    was, now = (answer_text(work, each.prediction) for each in (first, second))
    added, near = len(work.data.y) - work.own_rows, added_neighbours(work, after)
    among = (
        f"{near or 'none'} of them among the neighbours"
        if added > 1
        else ("now among the neighbours" if near else "not among the neighbours")
    )
    start = f"With {counted(added, 'added row')}, {among}, the answer"
    if was != now:
        return f"{start} moves from {was} to {now}."
    if first.probabilities is not None and second.probabilities is not None:
        old = f"{first.probabilities.loc[first.prediction]:.0%}"
        new = f"{second.probabilities.loc[second.prediction]:.0%}"
        if old != new:
            return f"{start} stays {now}, but its probability moves from {old} to {new}."
    return f"{start} stays {now}."


def unlearned_sentence(work: Workspace, rows: Unlearned) -> str:
    kinds = {
        "drop_repeats": "repeated rows",
        "min_class_rows": f"classes with fewer than {work.settings.min_class_rows} rows",
        "missing_codes": "rows whose target is a missing code",
    }
    said = []
    if rows.without_target:
        said.append(f"{_not_learned(rows.without_target)}, for lack of {quoted(work.data.y.name)}.")
    if rows.dropped:
        dropped = joined(kinds[remedy] for remedy in rows.remedies) or "rows like them"
        said.append(f"{_not_learned(rows.dropped)}, since {dropped} are dropped.")
        said.append("Data can turn that off.")
    return " ".join(said)


def _not_learned(count: int) -> str:
    return f"{counted(count, 'added row')} {'is' if count == 1 else 'are'} not learned"
