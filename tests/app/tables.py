"""Tables of the awkward kinds that every page must cope with."""

import numpy as np
import pandas as pd

HOSTILE_NAME = "![x](http://127.0.0.1:9/x.png) <b>\"a'"
HOSTILE_LABEL = '<a href="http://127.0.0.1:9/">=1+1</a> :smile: $x$'


def awkward_tables():
    random = np.random.default_rng(0)
    side = random.integers(2, size=120)
    label = np.array(["no", "yes"])[side]
    near = side + random.normal(scale=0.4, size=(3, 120)).round(3)
    moods = np.array([["dull", "slow", "weak", "flat"], ["fine", "warm", "rich", "bold"]])
    fillers = ["the", "film", "was", "and", "plot", "very", "acting", "music", "story", "ending"]
    reviews = [" ".join([*random.choice(moods[s], 3), *random.choice(fillers, 7)]) for s in side]
    votes = {
        name: np.where(each > 0.5, "aye", "nay") for name, each in zip("abc", near, strict=True)
    }
    mixed = pd.DataFrame({"a": near[0], "b": near[1], "c": votes["c"]})
    mixed.loc[::9, ["a", "c"]] = None
    days = pd.date_range("2023-11-01", periods=120)
    return {
        "categories": pd.DataFrame({**votes, "class": label}),
        "text": pd.DataFrame({"review": reviews, "class": label}),
        "one feature": pd.DataFrame({"a": near[0], "class": label}),
        "one feature, regression": pd.DataFrame({"a": near[0], "target": near[1]}),
        "20 rows": pd.DataFrame({"a": near[0], "b": near[1], "class": label})[:20],
        "gaps, regression": mixed.assign(target=near[2]),
        "a date, regression": pd.DataFrame(
            {"day": days, "target": near[0] + (days.day_of_week > 4)}
        ),
        "a scale": mixed[["a"]].assign(
            c=random.choice(["low", "medium", "high", None], 120), **{"class": label}
        ),
        "hostile names": pd.DataFrame(
            {HOSTILE_NAME: near[0], "b": near[1], "class": np.array(["=A1", HOSTILE_LABEL])[side]}
        ),
    }


AWKWARD = awkward_tables()
