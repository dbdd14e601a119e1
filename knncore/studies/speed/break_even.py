"""Where an index starts to beat brute force, and where it stops. Only measured steps count."""

import math
from dataclasses import dataclass

from knncore.studies.speed.benchmark import Benchmark
from knncore.studies.speed.timing import Timing


@dataclass(frozen=True)
class TimingPair:
    """The timings of an index and of brute force at one step."""

    step: int
    index: Timing
    brute: Timing

    @property
    def wins(self) -> bool:
        return self.index.query.is_clearly_below(self.brute.query)

    @property
    def loses(self) -> bool:
        return self.brute.query.is_clearly_below(self.index.query)

    @property
    def speed_up(self) -> float:
        return self.brute.query.median / self.index.query.median

    @property
    def queries_to_pay(self) -> int | None:
        """The fewest queries whose savings cover the longer build. None without a clear saving."""
        if not self.wins:
            return None
        extra_build = self.index.build.median - self.brute.build.median
        return max(1, math.ceil(extra_build / (self.brute.query.median - self.index.query.median)))


def exact_index(result: Benchmark) -> str | None:
    """The engine's exact index for this data, if it has one besides brute force."""
    return next((name for name in ("kd_tree", "inverted") if name in result.names), None)


def timing_pairs(result: Benchmark) -> list[TimingPair]:
    """At each step where both were measured, in order."""
    index, brute = result.of(exact_index(result) or ""), result.of("brute")
    return [TimingPair(step, index[step], brute[step]) for step in index if step in brute]


def wins_from(pairs: list[TimingPair]) -> TimingPair | None:
    """The first of the unbroken run of wins that reaches the last step."""
    first = None
    for pair in reversed(pairs):
        if not pair.wins:
            break
        first = pair
    return first


def last_win(pairs: list[TimingPair]) -> tuple[TimingPair | None, TimingPair | None]:
    """The last step that the index wins, and the first after it that it loses, if any."""
    after = None
    for pair in reversed(pairs):
        if pair.wins:
            return pair, after
        after = pair if pair.loses else after
    return None, after
