"""The report: one function a section, from the same studies and sentences as the pages."""

import pandas as pd

from knn_explorer.sharing.document import Document
from knn_explorer.state.health import checked_health
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.boundary_figure import boundary_figure, plane_note
from knn_explorer.ui.cost_controls import costs_text
from knn_explorer.ui.metric_names import of_general_metrics
from knn_explorer.ui.score_sentences import optimism_sentence
from knn_explorer.ui.text import capitalised
from knn_explorer.views.bias_variance import compute as bias_variance
from knn_explorer.views.bias_variance import sentences as about_bias
from knn_explorer.views.bias_variance.figures import decomposition_figure, learning_figure
from knn_explorer.views.choose_k import sentences
from knn_explorer.views.choose_k.figures import elbow_figure
from knn_explorer.views.data import compute as data_page
from knn_explorer.views.data import sentences as about_data
from knn_explorer.views.data.figures import target_figure
from knn_explorer.views.dimensions import compute as dimensions
from knn_explorer.views.dimensions import sentences as about_dimensions
from knn_explorer.views.dimensions.figures import concentration_figure
from knn_explorer.views.evaluate import figures as held_out_figures
from knn_explorer.views.evaluate import sentences as about_held_out
from knn_explorer.views.metrics import compute as metrics
from knn_explorer.views.metrics import sentences as about_metrics
from knn_explorer.views.metrics.figures import shares_figure
from knn_explorer.views.metrics.leaderboard_figures import elbows_figure, leaderboard_figure
from knn_explorer.views.metrics.ranking import own_entry
from knn_explorer.views.similar import compute as similar
from knn_explorer.views.similar import sentences as about_similar
from knn_explorer.views.similar.duplicates import chosen_share
from knn_explorer.views.similar.odd import scores_figure
from knn_explorer.views.tune import compute as tuning
from knn_explorer.views.tune import sentences as about_tuning
from knn_explorer.views.tune.figures import comparison_figure, steps_figure, weights_figure
from knncore import KNNError
from knncore.studies.boundary.pictures import picture
from knncore.studies.similar.tables import outliers_table

_PREVIEW_ROWS = 20
_MANY_DIMENSIONS = 100


def report(work: Workspace, with_rows: bool) -> str:
    """Without `with_rows`, nothing in the file stands for a single row."""
    page = Document(f"Nearest neighbours on {work.source.title}")
    if caveat := optimism_sentence(work):
        page.say("Optimistic.", caveat)
    has_target = work.data.has_target
    sections, rows = (SECTIONS, _rows) if has_target else (SECTIONS_WITHOUT_TARGET, _odd_rows)
    for heading, section in (sections | ({"Rows": rows} if with_rows else {})).items():
        page.heading(heading)
        try:
            section(page, work)
        except KNNError as error:
            page.note(str(error))
    page.note(f"Made with KNN Explorer. It {'shows' if with_rows else 'holds no'} single rows.")
    return page.html()


def _which_k(page: Document, work: Workspace) -> None:
    sweep = work.sweep()
    page.say(*sentences.headline(work, sweep))
    page.chart(elbow_figure(sweep, work.settings.k), "Training and validation error against K")
    page.note(sentences.method_sentence(sweep, work.validation_text), *sweep.notes)


def _settings(page: Document, work: Workspace) -> None:
    settings = work.settings
    power = f", p={settings.p:g}" if settings.metric == "minkowski" else ""
    rows = {
        "K": settings.k,
        "Metric": labels.METRICS[settings.metric] + power,
        "Scaling": labels.SCALINGS[settings.scaling],
        "Search": labels.ALGORITHMS[settings.algorithm],
        "Seed": settings.seed,
    }
    if work.score.is_of_one_class:
        rows["Scored class"] = str(work.classes[work.positive_class])
    if work.data.has_target:
        rows["Weight of a neighbour"] = labels.WEIGHTS[settings.weights]
        rows["Score"] = capitalised(work.score.label)
        rows["Validation"] = capitalised(work.validation_text)
    if work.is_classification:
        rows["Class weights"] = labels.CLASS_WEIGHTS[settings.class_weight]
        rows["Costs"] = costs_text(work)
        rows["Decision"] = capitalised(about_held_out.rule_text(work))
        rows["A tied vote goes to"] = labels.TIE_BREAKS[settings.tie_break]
    elif work.data.has_target:
        rows["Answer"] = labels.AGGREGATES[settings.aggregate]
    page.table(pd.DataFrame(rows.items(), columns=["Setting", "Value"]))


def _data(page: Document, work: Workspace) -> None:
    data, weights = work.data, dict(work.settings.feature_weights)
    page.say(about_data.shape_sentence(data), *data.notes)
    gaps = data.X.isna().sum()
    used = [(n, kind, f"{gaps[n]:,}", f"{weights.get(n, 1):g}") for n, kind in data.kinds.items()]
    unused = [(name, f"left out: {reason}", "", "") for name, reason in data.left_out.items()]
    page.table(pd.DataFrame(used + unused, columns=["Column", "Used as", "Gaps", "Weight"]))
    if data.has_target:
        page.chart(target_figure(data_page.target(work)), "The distribution of the target")


def _health(page: Document, work: Workspace) -> None:
    health = checked_health(work)
    page.say(about_data.health_sentence(health))
    for finding in health.findings.values():
        page.say(f"{finding.title}.", finding.sentence)
    page.note(
        *(f"{each.title}: {each.sentence}" for each in health.clear.values()),
        about_data.sampling_sentence(health),
    )


def _mistakes(page: Document, work: Workspace) -> None:
    found = work.held_out()
    page.say(*about_held_out.headline(work, found))
    if found.classes is not None:
        page.chart(held_out_figures.confusion_figure(found), "Confusion matrix")
        page.table(found.per_class.round(3).rename_axis("class").reset_index())
        if len(found.classes) == 2 and "roc_auc" in found.scores:
            page.chart(held_out_figures.roc_figure(found), "ROC curve")


def _metrics(page: Document, work: Workspace) -> None:
    board = metrics.leaderboard(work)
    page.say(
        about_metrics.winner_sentence(board),
        about_metrics.expectation_sentence(work, board, own_entry(work, board)),
    )
    page.chart(leaderboard_figure(board), "Each metric and scaling's score, with its margin")
    page.table(board.table().round(4))
    page.chart(elbows_figure(board), "Error against K for each metric")
    page.note(
        *about_metrics.leaderboard_notes(board, work.validation_text),
        *of_general_metrics(board.unsuited).values(),
    )


def _scaling(page: Document, work: Workspace) -> None:
    effect = metrics.scaling(work)
    page.say(about_metrics.shares_sentence(effect), about_metrics.scaling_score_sentence(effect))
    page.chart(shares_figure(effect), "Each feature's share of the distance")


def _tuning(page: Document, work: Workspace) -> None:
    if (result := tuning.last_result(work)) is None:
        *_, comparison = tuning.before_tuning(work)
        page.say(*about_tuning.opening(comparison, tuning.fair_start(work).n_neighbors))
    else:
        comparison = result.comparison
        page.say(*about_tuning.headline(result), about_tuning.found_settings(result.found))
    page.chart(comparison_figure(comparison), "Held-out scores of KNN and other models")
    page.note(*about_tuning.method(comparison, work.validation_text))
    if result is not None and result.found.steps:
        page.chart(steps_figure(result.found), "What each step gained")
        page.chart(weights_figure(result.found), "The weight of each feature")


def _bias_and_variance(page: Document, work: Workspace) -> None:
    *_, split = bias_variance.decompositions(work)
    page.say(about_bias.decomposition_sentence(split), about_bias.least_error_sentence(split))
    page.chart(decomposition_figure(split, work.settings.k), "Bias, variance and noise against K")
    page.note(*about_bias.decomposition_notes(split))
    *_, curve = bias_variance.learning_curves(work)
    page.say(about_bias.learning_sentence(curve), about_bias.doubling_sentence(curve))
    page.chart(learning_figure(curve), "The score and the best K against rows")


def _dimensions(page: Document, work: Workspace) -> None:
    study = dimensions.distances(work)
    claim = about_dimensions.concentration_sentence(study, _MANY_DIMENSIONS)
    page.say(claim, about_dimensions.own_contrast_sentence(study))
    page.chart(
        concentration_figure(study, _MANY_DIMENSIONS), "How distances bunch as dimensions grow"
    )


def _rows(page: Document, work: Workspace) -> None:
    # The notes on reading may quote cells, and a boundary gives away where single rows lie.
    data = work.data
    page.table(work.source.table.frame.head(_PREVIEW_ROWS))
    page.note(f"The first {_PREVIEW_ROWS} rows at most.", *work.source.table.notes)
    if (found := work.held_out()).classes is None:
        page.chart(
            held_out_figures.predicted_figure(found, data.y.name), "Predicted against actual"
        )
        page.chart(held_out_figures.residual_figure(found, data.y.name), "Residuals")
    drawn = work.run("Drawing the boundary", picture, work.model, data, work.axes)
    page.chart(boundary_figure(drawn), "The model's answers over the rows")
    page.note(plane_note(drawn.backdrop))


def _similar(page: Document, work: Workspace) -> None:
    share = chosen_share(work)
    page.say(about_similar.outliers_sentence(similar.outliers(work)))
    page.say(about_similar.groups_sentence(similar.groups(work, share), len(work.data.X), share))
    page.note(f"Near is within {share:.0%} of the usual distance between neighbours.")


def _odd_rows(page: Document, work: Workspace) -> None:
    found = similar.outliers(work)
    page.chart(scores_figure(found), "How many rows have each outlier factor")
    page.table(outliers_table(work.data, found.scores.round(3)).head(_PREVIEW_ROWS))
    page.note(f"The {_PREVIEW_ROWS} oddest rows at most.", *work.source.table.notes)


SECTIONS_WITHOUT_TARGET = {
    "Odd rows and near-duplicates": _similar,
    "Settings": _settings,
    "Data": _data,
    "Health check": _health,
    "Dimensions": _dimensions,
}
SECTIONS = {
    "Which K?": _which_k,
    "Settings": _settings,
    "Data": _data,
    "Health check": _health,
    "Held-out predictions": _mistakes,
    "Metrics": _metrics,
    "Scaling": _scaling,
    "Against other models": _tuning,
    "Bias and variance": _bias_and_variance,
    "Dimensions": _dimensions,
}
