"""Categories whose labels have an order: declared, given, or a plain scale such as low to high."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from knncore.data.columns import as_categories
from knncore.data.table import casefold
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError

# Two labels are as far apart in either order.
_FEWEST_STEPS = 3


def _opposites(low: str, high: str) -> str:
    """Such as "strongly disagree" to "strongly agree"."""
    strong, weak = ("extremely", "completely", "strongly", "very"), ("somewhat", "slightly")
    half = [*(f"{word} {{}}" for word in strong), "{}", *(f"{word} {{}}" for word in weak)]
    middle = ["neutral", "neither", f"neither {high} nor {low}", f"neither {low} nor {high}"]
    steps = [*(h.format(low) for h in half), *middle, *(h.format(high) for h in half[::-1])]
    return ",".join(steps)


_SCALES = [
    scale.split(",")
    for scale in (
        "none,very low,vlow,low,lower,lower middle,medium low,med,medium,mid,middle,moderate,"
        "normal,average,medium high,upper middle,upper,high,very high,vhigh,critical,extreme",
        "tiny,extra small,very small,small,med,medium,big,large,very large,extra large,huge",
        "xxs,xs,s,m,l,xl,xxl,xxxl",
        "terrible,very poor,very bad,poor,bad,below average,fair,ok,okay,average,medium,"
        "above average,good,very good,great,excellent,outstanding",
        "never,rarely,seldom,occasionally,sometimes,often,frequently,very often,usually,always",
        "none,minimal,mild,moderate,severe,very severe",
        "very easy,easy,medium,moderate,hard,difficult,very hard",
        "very short,short,medium,long,very long",
        _opposites("disagree", "agree"),
        _opposites("dissatisfied", "satisfied"),
        _opposites("unsatisfied", "satisfied"),
        _opposites("unlikely", "likely"),
        _opposites("negative", "positive"),
    )
]
_LONGEST_SCALE = max(map(len, _SCALES))


def own_order(column: pd.Series) -> list[Any] | None:
    """The labels from lowest to highest, if the dtype or the words themselves say."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return list(column.cat.categories)
    if column.dtype.kind != "O" or len(labels := column.dropna().unique()) > _LONGEST_SCALE:
        return None
    words = {label: re.sub(r"[\s_-]+", " ", casefold(label)) for label in sorted(labels, key=str)}
    steps = set(words.values())
    for scale in _SCALES:
        if len(steps) >= _FEWEST_STEPS and steps <= set(scale):
            return sorted(words, key=lambda label: scale.index(words[label]))
    return None


def sorted_labels(column: pd.Series) -> list[Any]:
    return as_categories(column).cat.categories.tolist()


def as_ordered(column: pd.Series, order: Sequence[Any] | None = None) -> pd.Series:
    """A column in the ordered `category` dtype: in `order`, or its own, or else sorted."""
    labels = as_categories(column)
    if order is None and (order := own_order(column)) is None:
        return labels.cat.as_ordered()
    given = pd.Series(list(order), dtype=object)
    if isinstance(order, str | set) or given.hasnans or not given.is_unique:
        raise KNNError(
            f"The order of {quoted(column.name)} is {quoted(order)}. "
            "List each label once, from lowest to highest."
        )
    steps = pd.Index(as_categories(given).tolist())
    if lacking := [label for label in labels.cat.categories if label not in steps]:
        raise KNNError(
            f"Column {quoted(column.name)} holds {listed(lacking)}, which has no place in its "
            f"order, {listed(steps)}. Give it one, or set the column to category."
        )
    return labels.cat.set_categories(steps, ordered=True)
