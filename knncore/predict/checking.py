"""Refuses parameters that don't suit a table, without the cost of learning a metric."""

from dataclasses import replace

from knncore.errors import KNNError
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.trained import Trained
from knncore.space import suitability
from knncore.space.metrics import get_metric


def unsupervised(params: Params) -> Params:
    """The same parameters, with its stand-in for a metric that learns from the target."""
    entry = get_metric(params.metric)
    return replace(params, metric=entry.stand_in) if entry.supervised and entry.stand_in else params


def check_params(params: Params, examples: Examples) -> None:
    """Raise what a fit to these rows would raise."""
    used = Trained(unsupervised(params), examples).space.used
    if get_metric(params.metric).supervised and (
        reason := suitability.learned(examples.features, used)
    ):
        raise KNNError(reason)
