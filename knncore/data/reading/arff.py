"""Reads Weka's ARFF files."""

import io
import re
from dataclasses import replace

import arff

from knncore.data.columns import as_categories
from knncore.data.reading.cells import build_table
from knncore.data.reading.grid import Grid, check_size, no_rows
from knncore.data.table import Table, unique_names
from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.limits import check_shape

_START = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*(\S.*)""",
    re.IGNORECASE | re.MULTILINE,
)
_CAUSES = {
    arff.BadNominalValue: "holds a label that its attribute doesn't declare",
    arff.BadNumericalValue: "holds a word in place of a number",
    arff.BadDataFormat: "doesn't have one value for each attribute",
}


def is_arff(text: str) -> bool:
    """Whether the first thing after any comments is @relation."""
    return bool(_START.match(text))


def read_arff(text: str, verbatim: bool) -> Table:
    """Dense or sparse rows. Nominal attributes are categories, even if their labels are digits."""
    text, width = _ATTRIBUTE.subn(_plain_attribute, text)
    check_size(text.count("\n") - width - text.count("\n%"), width)
    lines = io.StringIO(text)
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        rows = (list(map(_written, row)) for row in content["data"])
        grid = Grid.of(enumerate(rows, 1), max(width, 1), unit="row")
    except KNNError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        # While it yields rows, the library doesn't say which line it has reached.
        before = text[: lines.tell()].rstrip("\n")
        number, line = before.count("\n") + 1, before.rpartition("\n")[2]
        cause = _CAUSES.get(type(error), "is malformed")
        raise KNNError(
            f"In the ARFF file, line {number:,} {cause}: {quoted(line)}. Correct that line."
        ) from error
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
