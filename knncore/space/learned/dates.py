"""Dates for the learned metric, which sees a date's trend and each cycle's waves as numbers."""

from dataclasses import replace

import numpy as np

from knncore.space.cycles import trend_and_cycles, varying_cycles
from knncore.space.features import Features


class WithCycles:
    """Appends a sine and a cosine for each cycle of the dates at `positions`, named as they are.

    `sources` has, for every column, the position of the feature that it comes from.
    """

    def __init__(self, training: Features, positions: list[int]) -> None:
        schema = training.schema
        dates = (at for at in positions if schema.kinds[at] == "date")
        self._cycles = {at: varying_cycles(training.values[:, at]) for at in dates}
        added = [at for at, cycles in self._cycles.items() for _ in range(2 * len(cycles))]
        self.sources = np.array([*range(len(schema.names)), *added], dtype=np.int64)
        names = tuple(schema.names[at] for at in self.sources)
        self._schema = replace(schema, names=names, kinds=schema.kinds + ("date",) * len(added))

    def __call__(self, rows: Features) -> Features:
        if not self._cycles:
            return rows
        waves = [trend_and_cycles(rows.values[:, at], of)[1:] for at, of in self._cycles.items()]
        return replace(rows, schema=self._schema, values=np.vstack([rows.values.T, *waves]).T)
