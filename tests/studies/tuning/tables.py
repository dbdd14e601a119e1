"""Tables whose truth is known by construction."""

import numpy as np
import pandas as pd

from knncore import load_dataset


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
