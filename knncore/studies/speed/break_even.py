"""Where an index starts to beat brute force, and where it stops. Only measured steps count."""

import math
from dataclasses import dataclass

from knncore.studies.speed.race import Race
from knncore.studies.speed.timing import Timing


@dataclass(frozen=True)
class Duel:
    """An index against brute force at one step."""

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
        """The fewest queries whose savings cover the dearer build. None without a clear saving."""
        if not self.wins:
            return None
        dearer = self.index.build.median - self.brute.build.median
        return max(1, math.ceil(dearer / (self.brute.query.median - self.index.query.median)))


def challenger(result: Race) -> str | None:
    """The engine's exact index for this data, if it has one besides brute force."""
    return next((name for name in ("kd_tree", "inverted") if name in result.names), None)


def duels(result: Race) -> list[Duel]:
    """At each step where both were measured, in order."""
    index, brute = result.of(challenger(result) or ""), result.of("brute")
    return [Duel(step, index[step], brute[step]) for step in index if step in brute]


def wins_from(contests: list[Duel]) -> Duel | None:
    """The first of the unbroken run of wins that reaches the last step."""
    first = None
    for duel in reversed(contests):
        if not duel.wins:
            break
        first = duel
    return first


def last_win(contests: list[Duel]) -> tuple[Duel | None, Duel | None]:
    """The last step that the index wins, and the first after it that it loses, if any."""
    after = None
    for duel in reversed(contests):
        if duel.wins:
            return duel, after
        after = duel if duel.loses else after
    return None, after
