"""Tables whose target has nothing to do with their features, but whose rows are tied together."""

import numpy as np
import pandas as pd


def noise(random, rows, columns=5):
    return pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")


def targets(random, count, is_classification):
    return random.choice(["no", "yes"], count) if is_classification else random.normal(size=count)


def shuffled(random, table):
    return table.iloc[random.permutation(len(table))].reset_index(drop=True)


def copied(random, is_classification=True, rows=200):
    table = noise(random, rows).assign(target=targets(random, rows, is_classification))
    return shuffled(random, table.loc[table.index.repeat(random.integers(3, 5, rows))])


def oversampled(random):
    table = noise(random, 500).assign(target=["yes"] * 50 + ["no"] * 450)
    return shuffled(random, pd.concat([table, *[table[:50]] * 8]))


def visits(random, is_classification=True, name="patient_id", people=60, each=8):
    who = np.repeat(np.arange(people), each)
    table = noise(random, people).iloc[who].reset_index(drop=True) + 0.05 * noise(random, len(who))
    table = table.assign(**{name: who + 1}, target=targets(random, people, is_classification)[who])
    return shuffled(random, table)


def walks(random, is_classification=False, rows=600):
    table = noise(random, rows, 4).cumsum().rename(columns={"x3": "target"})
    if is_classification:
        table["target"] = np.where(table.target > table.target.median(), "up", "down")
    dates = pd.date_range("2020-01-01", periods=rows).strftime("%Y-%m-%d")
    return shuffled(random, table.assign(date=dates))
