"""Reads Weka's ARFF files."""

import io
import re
from dataclasses import replace

import arff
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncore.data.numbers import matches
from knncore.data.reading.grid import Grid
from knncore.data.reading.refusals import check_size, no_rows
from knncore.data.table import unique_names
from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.limits import check_shape

_START = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_SEPARATOR = re.compile(rf"({_QUOTED})|\s*+,\s*+|\s++")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_DIRECTIVES = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M",
    "m": "%M", "ss": "%S", "s": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XXX": "%z",
    "%": "%%",
}  # fmt: skip
_NUMERIC = ("integer", "real", "numeric")
_NUMBER = r"(?i)^\s*[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)\s*$"
_CAUSES = {
    arff.BadNominalValue: "holds a label that its attribute doesn't declare",
    arff.BadDataFormat: "doesn't have one value for each attribute",
}


def is_arff(text: str) -> bool:
    """Whether the first thing after any comments is @relation."""
    return bool(_START.match(text))


def read_arff(text: str, verbatim: bool) -> Grid:
    """Dense or sparse rows. Nominal attributes keep their labels, and dates become ISO dates."""
    types: list[str] = []
    check_size(text.count("\n") - text.count("\n@") - text.count("\n%"), 1)
    plain = "\n".join([_plain_line(line, types) for line in text.split("\n")])
    check_size(plain.count("\n") - len(types) - text.count("\n%"), len(types))
    lines = io.StringIO(plain)
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        rows = ([cell or "" for cell in row] for row in content["data"])
        grid = Grid.of(enumerate(rows, 1), max(len(types), 1), unit="row")
    except KNNError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        # While it yields rows, the library doesn't say which line it has reached.
        before = plain[: lines.tell()].rstrip("\n").count("\n")
        line, cause = text.split("\n")[before], _CAUSES.get(type(error), "is malformed")
        raise KNNError(
            f"In the ARFF file, line {before + 1:,} {cause}: {quoted(line)}. Correct that line."
        ) from error
    if not len(grid.lines) or len(types) != len(content["attributes"]):
        raise no_rows()
    check_shape(*grid.cells.shape)
    names = unique_names(name for name, _ in content["attributes"])
    columns = [
        _numbers(cells, name, verbatim)
        if kind.lower().startswith(_NUMERIC)
        else _with_iso_dates(cells, name, kind)
        for cells, name, kind in zip(grid.cells.columns, names, types, strict=True)
    ]
    nominal = frozenset(name for name, kind in zip(names, types, strict=True) if kind[0] == "{")
    notes = ["Read the file as ARFF."]
    return replace(grid, cells=pa.table(columns, names), notes=notes, declared=nominal)


def _plain_line(line: str, types: list[str]) -> str:
    """A line in the part of ARFF that the library knows. An attribute's type is added to `types`.

    The library knows no trailing comments, no separator but the comma, no dates and no ranges,
    and would round long numbers, so it is given numbers as strings.
    """
    if "%" in line and (code := _UNCOMMENTED.match(line)):
        line = code[0]
    line = line.strip()
    if attribute := _ATTRIBUTE.match(line):
        name, kind = attribute.groups()
        types.append(kind)
        if kind.lower().startswith(("date", *_NUMERIC)):
            kind = "string"
        elif kind.startswith("{") and kind.endswith("}"):
            kind = f"{{{_with_commas(kind[1:-1].strip())}}}"
        return f"@attribute {name} {kind}"
    if line[:9].lower() == "@relation":
        return "@relation table"
    return line if line.startswith(("{", "@")) else _with_commas(line)


def _with_commas(values: str) -> str:
    if " " not in values and "\t" not in values:
        return values
    return _SEPARATOR.sub(lambda found: found[1] or ",", values)


def _numbers(cells: pa.ChunkedArray, name: str, verbatim: bool) -> pa.ChunkedArray:
    if len(words := cells.filter(~matches(cells, _NUMBER)).drop_null()):
        raise KNNError(
            f"In the ARFF file, row {pc.index(cells, words[0]).as_py() + 1:,} of {quoted(name)} "
            f"holds {quoted(words[0])} in place of a number. Correct it."
        )
    # In a column that is declared numeric, 007 is not a code, and 7.0 is whole.
    whole = r"^(-?)0*(\d+)(?:\.0*)?$"
    return cells if verbatim else pc.replace_substring_regex(cells, whole, r"\1\2")


def _with_iso_dates(cells: pa.ChunkedArray, name: str, kind: str) -> pa.ChunkedArray:
    """A date's format is a Java SimpleDateFormat. Without a year it is left to be detected."""
    declared = kind[4:].strip() if kind.lower().startswith("date") else ""
    if re.fullmatch(_QUOTED, declared):
        declared = declared[1:-1].replace("\\", "")
    fields = [found[0] for found in _DATE_FIELD.finditer(declared) if found[1] is None]
    if "yy" not in declared or not set(fields) <= _DIRECTIVES.keys():
        return cells
    pattern = _DATE_FIELD.sub(lambda found: _DIRECTIVES.get(found[0], found[1]), declared)
    written = cells.to_pandas()
    try:
        dates = pd.to_datetime(written, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise KNNError(
            f"In the ARFF file, {quoted(declared)} is no date format ({error}). Correct it."
        ) from error
    if len(odd := written[dates.isna() & written.notna()]):
        raise KNNError(
            f"In the ARFF file, row {odd.index[0] + 1:,} of {quoted(name)} holds "
            f"{quoted(odd.iloc[0])}, which does not fit {quoted(declared)}. Correct one of them."
        )
    return pa.array(dates.dt.tz_localize(None).astype("str"), pa.large_string())
