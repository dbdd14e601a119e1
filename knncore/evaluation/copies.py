"""Rows that were entered twice. A model that has seen one copy is flattered by the other."""

from dataclasses import dataclass

from knncore.arrays import Ints
from knncore.predict.examples import Examples
from knncore.predict.repeats import excess_repeats

_TIMES_CHANCE_FOR_CERTAIN = 100


@dataclass(frozen=True, eq=False)
class Repeats:
    """More rows agree in the target and every feature than chance explains."""

    count: int
    """How many rows repeat an earlier one."""
    groups: Ints
    """The same number for rows with the same features. Grouping by the target too would show a
    held-out row just those of its twins that disagree with it."""
    are_certain: bool
    """False where features with few values, if they go together, could repeat this often."""


def find_repeats(examples: Examples) -> Repeats | None:
    if (found := excess_repeats(examples)) is None:
        return None
    groups, count, by_chance = found
    return Repeats(count, groups, count > _TIMES_CHANCE_FOR_CERTAIN * by_chance)
