"""The report's first page: the model, its score, its decision rule and where it is weak.

The headline is its only figure for the whole model. The held-out rows' own are in the appendix.
"""

from dataclasses import replace
from functools import partial

import pandas as pd

from knn_explorer.session.calls import result_of
from knn_explorer.session.tuning import other_models
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.document import Document, Section
from knn_explorer.ui.cost_controls import costs_text
from knn_explorer.ui.metric_names import metric_name, scaling_phrase
from knn_explorer.ui.score_notices import found_notices
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.ui.text import capitalised
from knn_explorer.views.evaluate import compute, figures, sentences
from knn_explorer.views.similar import compute as similar
from knn_explorer.views.similar import sentences as about_similar
from knncore.data.wording import counted, quoted
from knncore.evaluation.diagnostics import FEWEST_ROWS, Subgroups
from knncore.evaluation.estimates import Estimate, compare

_OTHER_MODELS = {"boosting": "Gradient boosting", "linear": "Linear model", "baseline": "Baseline"}
_WARNINGS = {"flattering": "This score flatters.", "leak": "A column may give the target away."}
_CHART_HEIGHT = 230


def sections(work: Workspace, with_rows: bool) -> dict[str, Section]:
    if not work.data.has_target:
        return {"Which rows stand out?": _odd_rows, "Which are near-duplicates?": _duplicates}
    return {
        "How good is it?": _score,
        **({"How does it decide?": _decision} if work.is_classification else {}),
        "Where is it weak?": partial(_weaknesses, with_rows=with_rows),
    }


def model_sentence(work: Workspace) -> str:
    settings, data = work.settings, work.data
    does = f"predicts {quoted(data.y.name)} from" if data.has_target else "finds"
    features = data.X.shape[1] - sum(weight == 0 for _, weight in settings.feature_weights)
    return (
        f"With K={settings.k}, the model {does} the {settings.k} most similar of "
        f"{counted(len(data.X), 'row')}. It compares {counted(features, 'feature')} by the "
        f"{metric_name(settings.metric, settings.p)} metric, with "
        f"{scaling_phrase(settings.scaling)}."
    )


def _score(page: Document, work: Workspace) -> None:
    found, report = work.headline(), work.held_out()
    page.say(expectation(work, found))
    for notice in found_notices(work):
        if notice.kind in _WARNINGS:
            page.say(_WARNINGS[notice.kind], notice.sentence)
    if (own := found.expected) is None:
        return
    others = result_of(other_models(work))
    lines = [("This model", own.score.text(own.value, own.error), "")]
    for name, label in _OTHER_MODELS.items():
        other = others.estimates[name]
        lines.append((label, other.score.text(other.value, other.error), _verdict(other, own)))
    better = "higher" if own.score.higher_is_better else "lower"
    score = f"{capitalised(own.score.label)} ({better} is better)"
    page.table(pd.DataFrame(lines, columns=["Model", score, "Against this model"]))
    page.note(
        sentences.method_sentence(work, report),
        "The other models are not tuned.",
        *dict.fromkeys(report.notes + others.notes),
    )


def _decision(page: Document, work: Workspace) -> None:
    page.say(f"By {sentences.rule_text(work)}.", costs_text(work))


def _verdict(other: Estimate, own: Estimate) -> str:
    lead = compare(other, own)
    if not lead.is_clear:
        return "Too close to call"
    return "Clearly better" if lead.is_better else "Clearly worse"


def _weaknesses(page: Document, work: Workspace, with_rows: bool) -> None:
    rows = compute.from_folds(work)
    report = rows.report
    if report.classes is None:
        page.say(sentences.mistakes_headline(work, report)[0])
    elif (recalls := report.per_class.recall).min() < 1:
        page.say(
            f"The weakest class is {quoted(recalls.idxmin())}: it gets {recalls.min():.0%} of "
            "those rows right.",
            sentences.commonest_mistake(report),
        )
    found = compute.by_column(work, rows)
    found = found if with_rows else _without_single_rows(found, work)
    page.say(*sentences.subgroups_headline(work, found))
    if (worst := found.worst) is not None:
        figure = figures.subgroups_figure(found, worst.column, sentences.loss_writer(work, found))
        parts = int((found.table.column == worst.column).sum())
        figure.update_layout(height=max(_CHART_HEIGHT, 90 + 30 * parts))
        page.chart(figure, f"The error in each part of {quoted(worst.column)}")
    elif report.classes is not None:
        figure = figures.per_class_figure(report)
        figure.update_layout(height=max(_CHART_HEIGHT, 90 + 20 * len(figure.data[0].x)))
        page.chart(figure, "Each class's recall and precision")


def _without_single_rows(found: Subgroups, work: Workspace) -> Subgroups:
    """A small part gives its rows away, and a column that was left out may name people."""
    table = found.table[found.table.rows >= FEWEST_ROWS]
    parts = table.part.mask(table.column.isin(list(work.data.left_out)), "(not shown)")
    return replace(found, table=table.assign(part=parts))


def _odd_rows(page: Document, work: Workspace) -> None:
    page.say(about_similar.outliers_sentence(similar.outliers(work)))
    page.note("With no target, there is nothing to score.")


def _duplicates(page: Document, work: Workspace) -> None:
    cut = similar.near_pairs(work).likeness_at(similar.near_share(work))
    page.say(*about_similar.groups_sentences(similar.groups(work), len(work.data.X), cut))
