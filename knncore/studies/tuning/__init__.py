"""Which features should count, and how good can it get?"""

from knncore.studies.tuning.greedy import Step, Tuning
from knncore.studies.tuning.search import BUDGET, Stop, tune, tune_live

__all__ = ["BUDGET", "Step", "Stop", "Tuning", "tune", "tune_live"]
