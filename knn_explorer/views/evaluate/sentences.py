"""What Evaluate says, as plain text. The page and the report say the same."""

from collections.abc import Callable

import numpy as np

from knn_explorer.session.corrections import corrections
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import amount, score_text
from knn_explorer.views.evaluate.compute import Calibrated, FileTest, Reliability
from knn_explorer.views.evaluate.thresholds import Effect, Step
from knncore.data.wording import counted, quoted
from knncore.evaluation.diagnostics import FEWEST_ROWS, MISSING, RARER, Subgroups, confused_pairs
from knncore.evaluation.report import Report, ScoredFile

_CALIBRATED = {
    Calibrated.WITHIN_CHANCE: "None is clearly off.",
    Calibrated.OVERCONFIDENT: "They are overconfident.",
    Calibrated.OFF: "Use them to rank rows, and not as odds.",
}
_EFFECTS = {
    Effect.SAME_ROWS: "This flags as the rule in use does",
    Effect.BETTER: "Better than the rule in use",
    Effect.NO_BETTER: "No better than the rule in use",
    Effect.CLEARLY_WORSE: "Clearly worse than the rule in use",
}


def method_sentence(work: Workspace, report: Report) -> str:
    return (
        f"Validated by {work.validation_text}, on {counted(len(report.index), 'row')}, at "
        f"K={report.k}. The baseline is the best single prediction."
    )


def file_headline(work: Workspace, name: str, test: FileTest) -> list[str]:
    seen = f"{test.copies + test.relabelled:,}"
    changed = f", {test.relabelled:,} of them with another target" if test.relabelled else ""
    if test.estimate is None:
        return [
            f"This is no test: {seen} of the {test.rows:,} rows of “{name}” are training "
            f"rows{changed}."
        ]
    is_all_new = test.new_rows == test.rows
    rows = counted(test.new_rows, "row" if is_all_new else "new row")
    score = score_text(work, test.estimate.value, test.estimate.error)
    said = [f"On the {rows} of “{name}”: {score}."]
    if count := len(corrections(work)):
        said.append(f"The model has your {counted(count, 'correction')}.")
    if not is_all_new:
        said.append(f"The table below also counts {seen} that match a training row{changed}.")
    if (lead := test.lead) is not None:
        how = "is clearly worse than" if lead.is_worse else "doesn't clearly beat"
        how = "clearly beats" if lead.is_better else how
        said.append(f"That {how} the baseline's {work.score.text(test.baseline.value)}.")
    if test.far:
        said.append(f"{test.far:,} ({test.far / test.rows:.0%}) lie far from all training rows.")
    return said


def file_notes(file: ScoredFile) -> list[str]:
    said = list(file.report.notes)
    if file.report.new_rows < len(file.report.index):
        # The last counts the training rows, as the headline has.
        said.pop()
    if file.unreadable:
        said.append(f"Unreadable, and so missing: {counted(file.unreadable, 'cell')}.")
    return said


def mistakes_headline(work: Workspace, report: Report) -> list[str]:
    rows = len(report.index)
    if report.classes is None:
        misses = np.quantile(np.abs(report.residuals), [0.5, 0.9])
        half, most = (amount(work, each, 2) for each in misses)
        return [f"Half the rows are missed by at most {half}, and 9 in 10 by at most {most}."]
    if not (wrong := int((report.actual != report.predicted).sum())):
        return [f"All {rows:,} held-out rows are right."]
    claim = f"{wrong:,} of {rows:,} held-out rows {'is' if wrong == 1 else 'are'} wrong."
    return [claim, commonest_mistake(report)]


def commonest_mistake(report: Report) -> str:
    assert report.classes is not None
    pair = next(confused_pairs(report, 1).itertuples())
    actual, predicted = (quoted(report.classes[at]) for at in (pair.actual, pair.predicted))
    return f"Most often, {actual} is taken for {predicted}: {counted(pair.rows, 'row')}."


def loss_writer(work: Workspace, found: Subgroups) -> Callable[[float], str]:
    if work.is_classification or found.as_percent:
        return found.text
    # A mean of equal targets may miss them in its last digits.
    return lambda loss: amount(work, loss if loss > 1e-9 * found.overall else 0)


def part_text(column: object, part: str) -> str:
    named = {RARER: "one of its rarer values", MISSING: "missing"}
    return f"where {quoted(column)} is {named.get(part, quoted(part))}"


def subgroups_headline(work: Workspace, found: Subgroups) -> list[str]:
    if not found.compared:
        return [
            f"No part of a column has the {FEWEST_ROWS} held-out rows that it takes to compare."
        ]
    if (worst := found.worst) is None:
        return ["No part of any column is clearly worse than the rest."]
    text = loss_writer(work, found)
    return [
        f"It is clearly worse {part_text(worst.column, worst.part)}.",
        f"The {found.measure} is {text(worst.loss)} on those {worst.rows:,} rows, and "
        f"{text(worst.rest)} on the rest.",
    ]


def calibration_sentence(found: Reliability, label: object | None) -> str:
    """`label` is the class whose probabilities were binned, or None for each row's likeliest."""
    of_class = "the likeliest class" if label is None else quoted(label)
    return (
        f"A probability of {found.probability:.0%} for {of_class} comes true {found.rate:.0%} of "
        f"the time. {_CALIBRATED[found.verdict]}"
    )


def rule_sentences(work: Workspace, advised: int | None) -> list[str]:
    said = [f"It decides by {rule_text(work)}."]
    if advised is not None:
        said.append(f"A threshold of {advised}% would do better.")
    return said


def rule_text(work: Workspace) -> str:
    """The rule in use, as the subject of a sentence."""
    settings = work.settings_any_k
    if (threshold := settings.threshold) is not None:
        return f"flagging {quoted(work.classes[threshold[0]])} from {100 * threshold[1]:g}%"
    if settings.costs:
        return "predicting the cheapest class"
    return "the class-weighted vote" if settings.class_weight == "balanced" else "the plain vote"


def step_sentence(work: Workspace, step: Step) -> str:
    """A threshold that makes no difference gets no figure, so that one rule never has two."""
    if step.effect is Effect.SCORE_UNMOVED:
        return f"No threshold moves {work.score.label}."
    said, found = _EFFECTS[step.effect], step.headline
    if found is None or found.value is None or step.effect is Effect.NO_BETTER:
        return f"{said}."
    return f"{said}: expect {score_text(work, found.value, found.error)}."
