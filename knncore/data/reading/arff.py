"""Weka's ARFF."""

import io
import re
from dataclasses import replace

import arff

from knncore.data.columns import as_categories
from knncore.data.reading.cells import build_table
from knncore.data.reading.grid import Grid, check_size, no_rows
from knncore.data.table import Table, unique_names
from knncore.errors import KNNError
from knncore.limits import check_shape

_START = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*(\S.*)""",
    re.IGNORECASE | re.MULTILINE,
)


def is_arff(text: str) -> bool:
    """Whether the first thing after any comments is @relation."""
    return bool(_START.match(text))


def read_arff(text: str, verbatim: bool) -> Table:
    """Dense or sparse rows. Nominal attributes are categories, even if their labels are digits."""
    text, width = _ATTRIBUTE.subn(_plain_attribute, text)
    check_size(text.count("\n") - width - text.count("\n%"), width)
    try:
        content = arff.load(io.StringIO(text), return_type=arff.DENSE_GEN)
        rows = (list(map(_written, row)) for row in content["data"])
        grid = Grid.of(enumerate(rows, 1), max(width, 1), unit="row")
    except KNNError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        raise KNNError(f"The ARFF file is malformed. {_cause(error)} Correct it there.") from error
    if not len(grid.lines) or width != len(content["attributes"]):
        raise no_rows()
    check_shape(*grid.cells.shape)
    names = unique_names(name for name, _ in content["attributes"])
    grid = replace(grid, cells=grid.cells.rename_columns(names), notes=["Read the file as ARFF."])
    table = build_table(grid, ".", verbatim)
    for name, (_, kind) in zip(names, content["attributes"], strict=True):
        if isinstance(kind, list) and not verbatim:
            table.frame[name] = as_categories(table.frame[name])
    return table


def _plain_attribute(found: re.Match[str]) -> str:
    """The library knows no dates, no ranges, and would cut the fraction off an "integer"."""
    name, kind = found.groups()
    if kind.lower().startswith("date"):
        kind = "string"
    elif kind.lower().startswith(("integer", "real", "numeric")):
        kind = "real"
    return f"@attribute {name} {kind}"


def _written(value: str | float | None) -> str:
    return (
        "" if value is None else value if isinstance(value, str) else repr(value).removesuffix(".0")
    )


def _cause(error: Exception) -> str:
    try:
        return str(error)[:200]
    except (TypeError, ValueError):
        # The library formats its message twice, which fails if the faulty value holds a % sign.
        return f"It has a {type(error).__name__} on line {getattr(error, 'line', '?')}."
