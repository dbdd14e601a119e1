"""Whether a share of 70% comes true 70% of the time."""

import numpy as np
import pandas as pd
from scipy.stats import beta

from knncore.evaluation.estimates import CONFIDENCE
from knncore.evaluation.formulas import SHARE_DECIMALS
from knncore.evaluation.report import Report

# One exception would refute a share of 0% or 100%, however many rows bear it out.
_NEAR = 0.02


def calibration(report: Report, positive: int | None = None) -> pd.DataFrame:
    """The held-out rows, binned at the nearest 10% by their share for the class at `positive`, or
    else for the class that leads their vote.

    A line has a bin's mean `share`, the `rate` at which it came true, its `rows`, and an exact
    binomial interval from `low` to `high`. The intervals hold all together, by Bonferroni's rule.
    `is_off` says that the share lies outside, and over two points from the rate.
    """
    assert report.shares is not None
    count = len(report.shares)
    classes = report.shares.argmax(axis=1) if positive is None else np.full(count, positive)
    shares = report.shares[np.arange(count), classes].round(SHARE_DECIMALS)
    # A person's rows err together, so they count as one.
    units = np.arange(count) if report.groups is None else report.groups
    rows = pd.DataFrame({"share": shares, "rate": report.actual == classes, "unit": units})
    bins = rows.groupby(np.floor(10 * shares + 0.5)).agg(
        share=("share", "mean"),
        rate=("rate", "mean"),
        rows=("rate", "size"),
        units=("unit", "nunique"),
    )
    tail = (1 - CONFIDENCE) / 2 / len(bins)
    hits, misses = bins.rate * bins.units, (1 - bins.rate) * bins.units
    bins["low"] = np.nan_to_num(beta.ppf(tail, hits, misses + 1), nan=0)
    bins["high"] = np.nan_to_num(beta.isf(tail, hits + 1, misses), nan=1)
    bins["is_off"] = ~bins.share.between(bins.low, bins.high) & (
        (bins.share - bins.rate).abs() > _NEAR
    )
    return bins.drop(columns="units").reset_index(drop=True)
