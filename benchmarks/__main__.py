"""The engine's speed, in one run and one table: `make bench`."""

from collections.abc import Iterator

from benchmarks import leaderboard, learned, reading, search, studies, sweeps, text, tuning
from benchmarks.timing import Row, print_table


def rows() -> Iterator[Row]:
    yield from search.rows()
    yield from sweeps.rows()
    baseline = sweeps.grid_search().seconds
    yield from tuning.rows(baseline)
    yield from learned.rows()
    yield from studies.rows(baseline)
    yield from leaderboard.rows()
    yield from reading.rows()
    yield from text.rows()


if __name__ == "__main__":
    print_table(rows())
