"""What every page says of a model's score, as plain text."""

import math

from knn_explorer.session.corrections import corrections
from knn_explorer.session.workspace import Workspace
from knncore.data import BUILT_IN
from knncore.data.wording import number
from knncore.evaluation.headline import Headline

_MISSES = {"rmse": float, "mae": float, "mse": math.sqrt}
_LEADING_SIGNS = tuple("$£€¥₹")


def amount(work: Workspace, value: float, digits: int = 3) -> str:
    """A value of the target in its own units, such as "$215,000" or "3.20 kg"."""
    table, built_in = work.source.table, BUILT_IN.get(work.project.settings.data)
    unit = table.signs.get(name := str(work.data.target)) or table.units.get(name, "")
    if built_in is not None and built_in.unit is not None and name == built_in.target:
        value, unit = value * built_in.unit[0], built_in.unit[1]
    text = number(float(f"{abs(value):.{digits}g}"), digits)
    if unit.endswith(_LEADING_SIGNS):
        text = f"{unit}{text}"
    elif unit:
        text = f"{text}{unit}" if unit[0] in "%°" else f"{text} {unit}"
    return f"-{text}" if value < 0 else text


def miss(work: Workspace, value: float) -> str | None:
    """A score as the size of a typical miss, if it is one."""
    as_miss = _MISSES.get(work.score.name)
    return None if as_miss is None else amount(work, as_miss(value), digits=2)


def score_text(work: Workspace, value: float, error: float | None = None) -> str:
    """Such as "accuracy 88.2% ± 1.4%" or "a miss of about $64,000 (RMSE 0.637 ± 0.004)"."""
    text = f"{work.score.label} {work.score.text(value, error)}"
    return text if (size := miss(work, value)) is None else f"a miss of about {size} ({text})"


def expectation(work: Workspace, found: Headline | None = None) -> str:
    """The sentence that quotes the headline: the model's own, or another of the same data."""
    found = found or work.headline()
    if found.value is None:
        return "These settings were picked under other conditions, and are being scored again."
    said = f"Expect {score_text(work, found.value, found.error)} on new rows"
    size = miss(work, found.baseline)
    theirs = f"misses by {size}" if size else f"gets {work.score.text(found.baseline)}"
    if found.verdict == "better":
        said += f", where the baseline {theirs}."
    else:
        said += f". That doesn't clearly beat the baseline, which {theirs}."
    return f"{said} It is scored without your corrections." if corrections(work) else said


def lowered_k_sentence(asked: int, used: int) -> str:
    return (
        f"K is lowered from {asked} to {used}, as there are too few rows." if used < asked else ""
    )
