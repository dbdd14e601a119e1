"""Searches whose every call takes a stated time, on a clock that only they move."""

from itertools import count

from knncore.search import index_points
from knncore.studies.speed.benchmark import Algorithm, Spread, Timing


class Clock:
    def __init__(self):
        self.now, self.calls = 0.0, []

    def __call__(self):
        return self.now

    def spend(self, seconds):
        self.now += seconds
        self.calls.append(seconds)


def ticking():
    """Every call takes 10 ms on this clock, which keeps the batches at their smallest."""
    return count(step=0.01).__next__


def scripted(clock, per_row=1e-7, per_query=1e-6, compiling=0.0, error=0.0):
    """It compiles at its first build and first query, and its distances are off by `error`."""
    owed = {"build": compiling, "query": compiling}

    class Scripted:
        nbytes = 1

        def __init__(self, points, geometry):
            clock.spend(per_row * len(points) + owed.pop("build", 0))
            self.index = index_points(points, geometry, "kd_tree")

        def query(self, queries, k):
            clock.spend(per_query * len(queries) + owed.pop("query", 0))
            distances, rows = self.index.query(queries, k)
            return distances * (1 + error), rows

        def share_looked_at(self, queries, k):
            return 1.0

    return Algorithm(Scripted)


def timing(build, query, share=1.0):
    """`query` is one time for every repeat, or the repeats."""
    repeats = query if isinstance(query, tuple) else (query,) * 5
    return Timing(Spread((build,) * 5), Spread(repeats), 100, 1, 1_000, share)
