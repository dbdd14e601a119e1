"""What Evaluate says, as plain text. The page and the report say the same."""

import numpy as np
import pandas as pd

from knn_explorer.session.health import likely_leak
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import leak_sentence, picked_sentence
from knn_explorer.ui.text import capitalised
from knncore.data.wording import counted, number, quoted
from knncore.evaluation.decision import Decision
from knncore.evaluation.diagnostics import FEWEST_ROWS, MISSING, RARER, Subgroups, confused_pairs
from knncore.evaluation.estimates import Estimate, compare
from knncore.evaluation.report import Report, ScoredFile

_EXAMPLE_SHARE = 0.7


def headline(work: Workspace, report: Report) -> list[str]:
    """The model's one score, the baseline's and, if there is a likely leak, the score without."""
    own = f"At K={report.k}, expect {scored(report.estimate)} on new rows."
    against = _against(expected(work, report.estimate), report.baseline, "the baseline's")
    return [picked_sentence(work) or own, against, leak_sentence(work, likely_leak(work))]


def expected(work: Workspace, own: Estimate) -> Estimate:
    """The model's own score or, where its settings were picked by that, the pick's held-out one."""
    picked = work.picked
    if picked is None or picked.scoring != own.score.name:
        return own
    return own.moved_to(picked.held_out, picked.error)


def scored(estimate: Estimate) -> str:
    return f"{estimate.score.label} {estimate.score.text(estimate.value, estimate.error)}"


def method_sentence(work: Workspace, report: Report) -> str:
    flatters = " The table has these settings' own scores, which picking them flattered."
    return (
        f"Validated by {work.validation_text}, on {counted(len(report.index), 'row')}. ± is one "
        "standard error. The baseline is the best single prediction for each score."
    ) + flatters * (work.picked is not None)


def rare_class_sentence(work: Workspace, report: Report) -> str:
    if (rare := work.start.rare_class) is None:
        return ""
    recall, precision = report.per_class.loc[rare, ["recall", "precision"]].fillna(0)
    return f"The rare class, '{rare}', has recall {recall:.0%} and precision {precision:.0%}."


def file_headline(work: Workspace, name: str, file: ScoredFile) -> list[str]:
    """Copies of training rows would flatter, so the claim is of the other rows."""
    report, rows = file.report, len(file.report.index)
    assert report.in_training is not None
    copies, far = int(report.in_training.sum()), int(file.is_far.sum())
    if not copies:
        claim = f"On the {counted(rows, 'row')} of “{name}”: {scored(report.estimate)}."
        support = _against(report.estimate, report.baseline, "the baseline's")
    elif (fresh := report.without_copies) is None:
        claim = f"This is no test: {copies:,} of the {rows:,} rows of “{name}” occur in training."
        support = f"That flatters their {scored(report.estimate)}."
    else:
        claim = f"On the {counted(rows - copies, 'new row')} of “{name}”: {scored(fresh)}."
        support = f"Another {copies:,} also occur in training, and flatter the figures below."
    # By the way that "far" is measured, up to 1 in 100 of the training rows' own kind are.
    is_shifted = far > max(1, 0.02 * rows)
    shift = f"{far:,} of its rows ({far / rows:.0%}) lie far from all training rows." * is_shifted
    return [claim, support, shift, leak_sentence(work, likely_leak(work))]


def file_notes(file: ScoredFile) -> list[str]:
    far, unreadable = f"{file.is_far.sum():,}", counted(file.unreadable, "cell")
    return [
        *file.report.notes,
        f"Rows far from all training rows: {far}.",
        f"Unreadable, and so missing: {unreadable}." * bool(file.unreadable),
    ]


def mistakes_headline(report: Report) -> list[str]:
    rows = len(report.index)
    if report.classes is None:
        half, most = (number(each) for each in np.quantile(np.abs(report.residuals), [0.5, 0.9]))
        return [
            f"Half the errors are within {half}, and 9 in 10 within {most}.",
            "Click a point for its row.",
        ]
    if not (wrong := int((report.actual != report.predicted).sum())):
        return [f"All {rows:,} held-out rows are right."]
    pair = next(confused_pairs(report, 1).itertuples())
    actual, predicted = (quoted(report.classes[at]) for at in (pair.actual, pair.predicted))
    return [
        f"{wrong:,} of {rows:,} held-out rows {'is' if wrong == 1 else 'are'} wrong.",
        f"Most often, {actual} is taken for {predicted}: {counted(pair.rows, 'row')}.",
        "Click for the rows.",
    ]


def subgroups_headline(found: Subgroups) -> list[str]:
    if not found.compared:
        return [
            f"No part of a column has the {FEWEST_ROWS} held-out rows that it takes to compare."
        ]
    if (worst := found.worst) is None:
        overall = f"The {found.measure} is {found.text(found.overall)} overall."
        return [f"None of {found.compared:,} parts of the rows is clearly worse.", overall]
    part = {RARER: "one of its rarer values", MISSING: "missing"}.get(
        worst.part, quoted(worst.part)
    )
    return [
        f"It is clearly worse where {quoted(worst.column)} is {part}.",
        f"The {found.measure} is {found.text(worst.loss)} on those {worst.rows:,} rows, and "
        f"{found.text(worst.rest)} on the rest.",
    ]


def subgroups_note(found: Subgroups) -> str:
    allowance = (
        f"{found.compared:,} parts of {FEWEST_ROWS} rows or more were compared with the rest. One "
        "of so many is bound to look bad, so “clearly” allows for their number. "
    )
    return f"{allowance * (found.compared > 1)}The whiskers are one standard error."


def calibration_headline(bins: pd.DataFrame, label: object | None) -> list[str]:
    """`label` is the class whose shares were binned, or None for each row's leading class."""
    off = bins[bins.is_off]
    if len(off):
        example = off.iloc[((off.rate - off.share).abs() * off.rows**0.5).argmax()]
        verdict = "Don't read these shares as probabilities."
        if abs(example.rate - 0.5) < abs(example.share - 0.5):
            verdict = "The shares are overconfident: try a larger K."
    else:
        full = bins[bins.rows >= min(3 * FEWEST_ROWS, bins.rows.max())]
        example = full.iloc[(full.share - _EXAMPLE_SHARE).abs().argmin()]
        verdict = "No share is clearly off."
    of_class = "the leading class" if label is None else quoted(label)
    claim = (
        f"A share of {example.share:.0%} for {of_class} comes true {example.rate:.0%} of the time."
    )
    return [claim, verdict]


def decision_headline(work: Workspace, found: Decision) -> list[str]:
    """With cost as the score, this is the model's one headline figure."""
    in_use = expected(work, found.in_use)
    picked = work.picked if work.score.uses_costs else None
    cost = in_use.score.text(in_use.value, (picked or in_use).error)
    constant = f"always predicting {quoted(found.cheapest_class)}, at"
    claim = f"{capitalised(rule_text(work))} costs {cost} a row."
    return [
        claim,
        _against(in_use, found.baseline, constant),
        leak_sentence(work, likely_leak(work)),
    ]


def rule_text(work: Workspace) -> str:
    """The rule in use, as the subject of a sentence."""
    if (threshold := work.settings.threshold) is not None:
        return f"flagging {quoted(work.classes[threshold[0]])} from {100 * threshold[1]:g}%"
    if work.settings.costs:
        return "predicting the cheapest class"
    return (
        "the class-weighted vote" if work.settings.class_weight == "balanced" else "the plain vote"
    )


def _against(estimate: Estimate, other: Estimate, whose: str) -> str:
    lead, theirs = compare(estimate, other), f"{whose} {other.score.text(other.value)}"
    if lead.is_clear:
        return f"That is clearly {'better' if lead.is_better else 'worse'} than {theirs}."
    return f"That doesn't clearly beat {theirs}."
