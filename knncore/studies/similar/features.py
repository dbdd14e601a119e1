"""What a row shares with others and where it differs, feature by feature."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.folds import sample
from knncore.predict.trained import Trained
from knncore.space.features import MISSING_CATEGORY, Features

CLOSE = 0.1
"""Two numbers count as shared within this many standard deviations."""
_SAMPLED_ROWS = 2_000


@dataclass(frozen=True)
class FeatureComparison:
    """Of two rows. Features are named by their positions."""

    shared: tuple[int, ...]
    """Those in which the rows agree, the rarest agreement first."""
    differing: tuple[int, ...]
    """The others that add to the distance, the largest share first."""


def feature_shares(trained: Trained, query: Features, rows: Ints) -> Floats:
    """Rows by features: each feature's share of the distance from the query."""
    others = trained.training.features.take(rows)
    return trained.space.shares(query.take(np.zeros_like(rows)), others)


def compare_features(trained: Trained, query: Features, rows: Ints) -> list[FeatureComparison]:
    """The query against each of some training rows, in the features that count."""
    features = trained.training.features
    kinds, own = np.array(features.schema.kinds), query.values[0]
    others = features.values[sample(len(features), _SAMPLED_ROWS)]
    spreads = np.ma.masked_invalid(others).std(axis=0).filled(0)
    is_measured = np.isin(kinds, ("number", "date"))
    margins = np.where(is_measured, CLOSE * spreads, 0)
    commonness = (np.abs(others - own) <= margins).mean(axis=0)
    is_known = is_measured | ((kinds == "category") & (own != MISSING_CATEGORY))
    is_known &= np.isin(np.arange(len(kinds)), trained.space.used)
    agrees = (np.abs(features.values[rows] - own) <= margins) & is_known

    by_rarity = np.argsort(commonness, kind="stable")
    found = []
    for agreed, share in zip(agrees, feature_shares(trained, query, rows), strict=True):
        by_share = np.argsort(-share, kind="stable")
        differing = by_share[(share[by_share] > 0) & ~agreed[by_share]]
        shared = by_rarity[agreed[by_rarity]]
        found.append(FeatureComparison(tuple(shared.tolist()), tuple(differing.tolist())))
    return found
