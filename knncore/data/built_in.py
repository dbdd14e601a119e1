"""The data sets that come with the package. All of them work offline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from numbers import Integral, Real

import pandas as pd
from sklearn import datasets

from knncore.data import generated
from knncore.data.dataset import Dataset
from knncore.data.table import Table
from knncore.errors import KNNError, require_choice
from knncore.limits import MAX_ROWS

MIN_GENERATED_ROWS = 8


@dataclass(frozen=True)
class BuiltIn:
    """One entry of the menu. It has either `read` or `truth`."""

    title: str
    about: str
    target: str
    axes: tuple[str, str] | None = None
    """The two columns to draw first."""
    read: Callable[[], pd.DataFrame] | None = None
    truth: Callable[[float], generated.Truth] | None = None
    default_rows: int | None = None
    default_overlap: float | None = None
    unit: tuple[float, str] | None = None
    """What 1 of the target stands for, such as 100,000 and "$"."""

    @property
    def generated(self) -> bool:
        """Whether it takes `rows`, `overlap` and `seed`."""
        return self.truth is not None


def _shipped(name: str) -> pd.DataFrame:
    with (files("knncore.data") / "files" / f"{name}.parquet").open("rb") as file:
        return pd.read_parquet(file)


def _bundled(name: str, target: str, named: bool = True, **options: bool) -> pd.DataFrame:
    bunch = getattr(datasets, f"load_{name}")(as_frame=True, **options)
    y = bunch.target_names[bunch.target] if named else bunch.target
    return bunch.data.assign(**{target: y})


def _shape(
    title: str, about: str, truth: Callable[[float], generated.Truth], target: str = "class"
) -> BuiltIn:
    return BuiltIn(title, about, target, ("x1", "x2"), None, truth, 400, 0.4)


BUILT_IN: dict[str, BuiltIn] = {
    "toy": _shape("Toy", "Four generated classes in curved, overlapping regions.", generated.toy),
    "california": BuiltIn(
        "California housing",
        "Median house values, in $100,000s, of 20,640 districts in the 1990 US census "
        "(Pace and Barry 1997).",
        "MedHouseVal",
        ("Longitude", "Latitude"),
        partial(_shipped, "california"),
        unit=(100_000, "$"),
    ),
    "moons": _shape("Moons", "Two generated half circles that interlock.", generated.moons),
    "circles": _shape("Circles", "One generated ring inside another.", generated.circles),
    "spirals": _shape("Spirals", "Two generated arms that wind together.", generated.spirals),
    "wave": _shape("Wave", "A generated surface whose true height is known.", generated.wave, "y"),
    "cbf": BuiltIn(
        "Cylinder, bell, funnel",
        "Generated series of three shapes, which come early or late (after Saito 1994).",
        "class",
        ("t32", "t48"),
        truth=generated.cylinder_bell_funnel,
        default_rows=400,
        default_overlap=0.4,
    ),
    "penguins": BuiltIn(
        "Penguins",
        "344 Palmer penguins of three species, with categories and missing values "
        "(Gorman, Williams and Fraser 2014).",
        "species",
        ("bill_length_mm", "bill_depth_mm"),
        partial(_shipped, "penguins"),
    ),
    "iris": BuiltIn(
        "Iris",
        "Petal and sepal sizes of 150 irises of three species (Fisher 1936).",
        "species",
        ("petal length (cm)", "petal width (cm)"),
        partial(_bundled, "iris", "species"),
    ),
    "wine": BuiltIn(
        "Wine",
        "The chemistry of 178 Italian wines from three cultivars (Forina and others; UCI).",
        "cultivar",
        ("alcohol", "flavanoids"),
        partial(_bundled, "wine", "cultivar"),
    ),
    "breast_cancer": BuiltIn(
        "Breast cancer",
        "Shapes of cell nuclei in 569 benign or malignant samples "
        "(Wolberg, Street and Mangasarian 1995).",
        "diagnosis",
        ("worst radius", "worst concave points"),
        partial(_bundled, "breast_cancer", "diagnosis"),
    ),
    "digits": BuiltIn(
        "Digits",
        "1,797 handwritten digits of 8 by 8 pixels (Alpaydin and Kaynak 1998).",
        "digit",
        None,
        partial(_bundled, "digits", "digit"),
    ),
    "diabetes": BuiltIn(
        "Diabetes",
        "How far diabetes progressed in a year in 442 patients "
        "(Efron, Hastie, Johnstone and Tibshirani 2004).",
        "progression",
        ("bmi", "s5"),
        partial(_bundled, "diabetes", "progression", named=False, scaled=False),
    ),
}


def load_dataset(
    name: str, *, rows: int | None = None, overlap: float | None = None, seed: int = 0
) -> Dataset:
    """A built-in set. `rows`, `overlap` (0 to 1) and `seed` shape the generated ones only."""
    require_choice("The data set", name, BUILT_IN)
    entry = BUILT_IN[name]
    if entry.read is not None:
        return Dataset.from_table(Table(entry.read()), entry.target, missing_codes={})
    assert entry.truth is not None
    rows = entry.default_rows if rows is None else rows
    overlap = entry.default_overlap if overlap is None else overlap
    if not isinstance(rows, Integral) or not MIN_GENERATED_ROWS <= int(rows) <= MAX_ROWS:
        raise KNNError(
            f"rows is {rows!r}. Choose a whole number from {MIN_GENERATED_ROWS} to {MAX_ROWS:,}."
        )
    if not isinstance(overlap, Real) or not 0 <= float(overlap) <= 1:
        raise KNNError(f"overlap is {overlap!r}. Choose a number from 0 to 1.")
    if not isinstance(seed, Integral) or seed < 0:
        raise KNNError(f"seed is {seed!r}. Choose a whole number, 0 or more.")
    truth = entry.truth(float(overlap))
    X, y = truth.draw(int(rows), seed)
    data = Dataset.from_table(Table(X.join(y)), entry.target, missing_codes={})
    return replace(data, truth=truth)
