"""Tables whose truth is known by construction."""

import numpy as np
import pandas as pd

from knncore import load_dataset
from tests.formats import declare_text


def noisy_toy(seed=0, columns=10):
    toy = load_dataset("toy")
    noise = np.random.default_rng(seed).normal(size=(len(toy.y), columns))
    return toy.X.join(pd.DataFrame(noise, index=toy.X.index).add_prefix("noise")), toy.y


def curve(rows=300, seed=0):
    """The target follows `a` closely, `kind` a little, and `idle` not at all."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.normal(size=rows), "idle": random.normal(size=rows)})
    X["kind"] = pd.Categorical(random.choice(["x", "y", "z"], rows))
    y = np.sin(2 * X["a"]) + 0.5 * (X["kind"] == "x") + random.normal(scale=0.1, size=rows)
    X.loc[::17, "idle"] = np.nan
    return X, y.rename("target")


def peaks(rows=40, steps=150, seed=0):
    """One peak, or two that are as large together, anywhere along the series."""
    random, y = np.random.default_rng(seed), np.arange(rows) % 2
    times = np.arange(steps) - random.uniform(15, steps - 15, size=(rows, 1))
    one, two = np.exp(-(times**2) / 18), np.exp(-((np.abs(times) - 4) ** 2) / 4.5)
    X = np.where(y[:, None], two, one) + random.normal(scale=0.05, size=times.shape)
    return pd.DataFrame(X).add_prefix("t"), y


def misspelt(rows=60, seed=0):
    """Each class has a word of its own, which is never spelt the same way twice."""
    random, y = np.random.default_rng(seed), np.arange(rows) % 3
    words = np.array(["refund", "delivery", "password"])[y]
    endings = ("".join(random.choice(list("qxzjk"), 5)) for _ in y)
    X = pd.DataFrame({"note": [f"about my {w}{e}" for w, e in zip(words, endings, strict=True)]})
    declare_text(X, "note")
    return X, y
