"""The report's appendix: the grounds for its first page, one function a section."""

import pandas as pd

from knn_explorer.session.calls import result_of
from knn_explorer.session.corrections import corrections
from knn_explorer.session.health import checked_health
from knn_explorer.session.tuning import last_search
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.document import Document, Section
from knn_explorer.ui import labels
from knn_explorer.ui.cost_controls import costs_text
from knn_explorer.ui.metric_names import metric_name
from knn_explorer.ui.text import capitalised
from knn_explorer.views.bias_variance import compute as bias_variance
from knn_explorer.views.bias_variance import sentences as about_bias
from knn_explorer.views.choose_k import sentences as about_k
from knn_explorer.views.choose_k.figures import elbow_figure
from knn_explorer.views.data import sentences as about_data
from knn_explorer.views.evaluate.figures import confusion_figure
from knn_explorer.views.evaluate.sentences import rule_text
from knn_explorer.views.evaluate.tables import scores_table
from knn_explorer.views.metrics import compute as metrics
from knn_explorer.views.metrics import sentences as about_metrics
from knn_explorer.views.metrics.leaderboard_figures import leaderboard_figure
from knn_explorer.views.metrics.ranking import own_entry
from knn_explorer.views.tune import sentences as about_tuning
from knn_explorer.views.tune.figures import steps_figure
from knncore.space.metrics import get_metric

_ENTRIES_DRAWN = 10


def sections(work: Workspace) -> dict[str, Section]:
    found: dict[str, Section] = {"Settings": _settings, "Data": _data, "Health check": _health}
    if not work.data.has_target:
        return found
    return found | {
        "Every score": _scores,
        "Would another K do better?": _other_ks,
        "Would another metric do better?": _other_metrics,
        "Would more rows or tuning help?": _improvements,
    }


def _settings(page: Document, work: Workspace) -> None:
    settings = work.settings
    rows = {
        "K": settings.k,
        "Metric": metric_name(settings.metric, settings.p),
        "Scaling": labels.SCALINGS[settings.scaling],
        "Search": labels.ALGORITHMS[settings.algorithm],
        "Seed": settings.seed,
    }
    if work.data.has_target:
        rows["Weight of a neighbour"] = labels.WEIGHTS[settings.weights]
        rows["Score"] = capitalised(work.score.label)
        rows["Validation"] = capitalised(work.validation_text)
    if get_metric(settings.metric).uses_window:
        rows["Warping window"] = f"{settings.window:.0%}"
    if count := len(corrections(work)):
        rows["Corrected or dropped rows"] = f"{count:,}"
    if work.score.is_of_one_class:
        rows["Scored class"] = str(work.classes[work.positive_class])
    if work.start.has_text:
        rows["Texts compared by"] = labels.TEXTS[settings.text]
    if work.is_classification:
        if settings.threshold is None:
            rows["Class weights"] = labels.CLASS_WEIGHTS[settings.class_weight]
        rows["Costs"] = costs_text(work)
        rows["Decision"] = capitalised(rule_text(work))
        rows["A tied vote goes to"] = labels.TIE_BREAKS[settings.tie_break]
    elif work.data.has_target:
        rows["Prediction"] = labels.AGGREGATES[settings.aggregate]
    page.table(pd.DataFrame(rows.items(), columns=["Setting", "Value"]))


def _data(page: Document, work: Workspace) -> None:
    data, weights = work.data, dict(work.settings.feature_weights)
    page.say(about_data.shape_sentence(data), *data.notes)
    missing = data.X.isna().sum()
    used = [
        (name, kind, f"{missing[name]:,}", f"{weights.get(name, 1):g}")
        for name, kind in data.kinds.items()
    ]
    unused = [(name, f"left out: {reason}", "", "") for name, reason in data.left_out.items()]
    page.table(pd.DataFrame(used + unused, columns=["Column", "Used as", "Missing", "Weight"]))


def _health(page: Document, work: Workspace) -> None:
    health = checked_health(work)
    page.say(about_data.health_sentence(health))
    for finding in health.findings.values():
        page.say(f"{finding.title}.", finding.sentence)
    page.note(
        *(f"{each.title}." for each in health.clear.values()),
        about_data.sampling_sentence(health),
    )


def _scores(page: Document, work: Workspace) -> None:
    report = work.held_out()
    page.table(scores_table(work, report))
    page.note(work.headline().explanation)
    if report.classes is not None:
        figure = confusion_figure(report)
        figure.update_layout(height=min(figure.layout.height, 120 + 50 * len(report.classes)))
        page.chart(figure, "Confusion matrix")


def _other_ks(page: Document, work: Workspace) -> None:
    sweep = work.sweep()
    page.say(about_k.claim(work, sweep))
    page.chart(elbow_figure(sweep, work.settings.k), "Training and validation scores against K")
    page.note(about_k.method_sentence(sweep, work.validation_text), *sweep.notes)


def _other_metrics(page: Document, work: Workspace) -> None:
    board = result_of(metrics.leaderboard(work))
    own = own_entry(work, board)
    page.say(
        about_metrics.winner_sentence(board),
        about_metrics.own_place_sentence(board, own, work.settings.k),
    )
    figure = leaderboard_figure(board, _ENTRIES_DRAWN).update_layout(showlegend=True)
    page.chart(figure, "The best scores, with their margins")
    page.note(*about_metrics.leaderboard_notes(board, work.validation_text))
    effect = metrics.scaling(work)
    page.say(
        about_metrics.shares_sentence(effect), about_metrics.scaling_score_sentence(work, effect)
    )


def _improvements(page: Document, work: Workspace) -> None:
    if (search := last_search(work)) is None:
        page.note("This report has no search from the Tune page.")
    else:
        found = search.tuning(work)
        page.say("The search found:", about_tuning.found_settings(work, found))
        if found.steps:
            page.chart(steps_figure(found), "What each step gained")
        page.note(*about_tuning.search_notes(found))
    curve = result_of(bias_variance.learning_curves(work))
    page.say(*about_bias.learning_sentences(work, curve))
