"""What Metrics and Tune both show of the learned metric: how much each feature counts."""

import pandas as pd
import plotly.graph_objects as go
from sklearn.base import clone

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, GREY, finished
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.space.learned.space import LearnedSummary
from knncore.studies.metrics.contributions import what_is_learned

_MOST_BARS = 14


def learned_summary(work: Workspace, model: KNNModel) -> LearnedSummary:
    """What the learning ignores is left out of the key."""
    ignored = ("metric", "p", "scaling", "weights", "algorithm", "window")
    plain = clone(model).set_params(n_neighbors=1, **{n: getattr(Params, n) for n in ignored})
    if not work.is_classification:
        plain.set_params(aggregate=Params.aggregate)
    return work.run("Learning a metric", what_is_learned, plain, work.data, work.drawn_validation)


def importances_figure(importances: pd.Series) -> go.Figure:
    shown, rest = importances.iloc[:_MOST_BARS], importances.iloc[_MOST_BARS:]
    names, shares = [chart_text(name, 24) for name in shown.index], shown.tolist()
    if len(rest):
        names, shares = [*names, f"({len(rest):,} more)"], [*shares, rest.sum()]
    places = list(range(len(names)))
    figure = go.Figure().add_bar(
        x=shares,
        y=places,
        orientation="h",
        marker_color=[BLUE] * len(shown) + [GREY],
        text=[f"{share:.0%}" for share in shares],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    return finished(
        figure,
        60 + 24 * max(len(names), 4),
        xaxis={
            "title": "How much it counts",
            "tickformat": ".0%",
            "range": [0, 1.2 * (max(shares, default=0) or 1)],
        },
        yaxis={"tickvals": places, "ticktext": names, "range": [max(len(names), 4) - 0.5, -0.5]},
        margin_t=8,
    )
