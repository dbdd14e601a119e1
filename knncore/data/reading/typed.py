"""Formats whose columns come typed: Parquet, and the files of SPSS, Stata and SAS."""

import pickle
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from knncore.data.kinds import are_long_codes
from knncore.data.numbers import matches
from knncore.data.reading.cells import CellOptions, build_table
from knncore.data.reading.grid import Grid
from knncore.data.reading.refusals import no_rows
from knncore.data.table import Table, as_strings, unique_names
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.limits import MAX_CELLS, MAX_FILE_BYTES, MAX_ROWS, check_shape

_DELTA = frozenset({"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"})
_DELTA_BATCH_ROWS = 1_024
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_STATISTICS = {
    "SPSS": (rb"\$FL[23]@", "read_sav"),
    "Stata": (rb"<stata_dta>|[h-s][\x01\x02]\x01", "read_dta"),
    "SAS": (rb"\0{12}\xc2\xea\x81\x60", "read_sas7bdat"),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", "read_xport"),
}
# ReadStat is written in C and a damaged file can crash it, so it gets a process of its own.
# Strings count by their padded width, so they are allowed ten times a file's size.
_READSTAT = f"""
import io, pickle, sys, pyreadstat
read, data = getattr(pyreadstat, sys.argv[1]), sys.stdin.buffer.read()
options = dict(encoding=sys.argv[2] or None, dates_as_pandas_datetime=True)
frame, about = read(io.BytesIO(data), metadataonly=True, **options)
columns, row_bytes = about.number_columns or 1, sum(about.variable_storage_width.values()) or 1
most = min({MAX_ROWS}, {MAX_CELLS} // columns, {10 * MAX_FILE_BYTES} // row_bytes)
if (about.number_rows or 0) <= most:
    frame, about = read(io.BytesIO(data), row_limit=most + 1, **options)
pickle.dump((frame, vars(about), most), sys.stdout.buffer)
"""


def is_parquet(data: bytes) -> bool:
    """Whether the bytes start as Parquet does, and not as a column named PAR1."""
    return data.startswith(b"PAR1") and (data.endswith(b"PAR1") or data[4:5] == b"\x15")


def read_parquet(data: bytes, options: CellOptions) -> Table:
    """Typed columns keep their type. Columns of strings are read as a CSV's would be."""
    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        schema = file.schema_arrow
        fields = [field for field in schema if _is_flat(field.type)]
        nested = [field.name for field in schema if not _is_flat(field.type)]
        if nested and not fields:
            raise KNNError(
                f"The Parquet file has only columns of lists, records or bytes: {listed(nested)}. "
                "Flatten them into columns of numbers or labels."
            )
        names = unique_names(field.name for field in fields)
        cells = pa.table(_load(data, file.metadata, fields), names)
        declared = {n for n, f in zip(names, fields, strict=True) if pa.types.is_dictionary(f.type)}
        table = _typed_table(cells, declared, options)
        index = (schema.pandas_metadata or {}).get("index_columns", ())
    except KNNError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise KNNError(f"The Parquet file is damaged ({error}). Save it again.") from error

    named = dict(zip(names, fields, strict=True))
    notes = ["Read the file as Parquet.", *table.notes]
    if durations := [name for name, field in named.items() if pa.types.is_duration(field.type)]:
        notes.append(f"Read durations as seconds: {listed(durations)}.")
    if nested:
        notes.append(f"Skipped columns of lists, records or bytes: {listed(nested)}.")
    index_columns = tuple(name for name, field in named.items() if field.name in index)
    return replace(table, notes=tuple(notes), index_columns=index_columns)


def statistics_format(data: bytes) -> str | None:
    """The statistics program whose file this is, if any."""
    return next((name for name, (magic, _) in _STATISTICS.items() if re.match(magic, data)), None)


def read_statistics(data: bytes, program: str, encoding: str | None, options: CellOptions) -> Table:
    """A column in which every value has a label is a category of those labels."""
    command = [sys.executable, "-P", "-c", _READSTAT, _STATISTICS[program][1], encoding or ""]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].partition(": ")[2]
        raise KNNError(
            f"The {program} file is damaged or in an unknown encoding "
            f"({cause or 'the reader stopped'}). Save it again, or export it as CSV."
        )
    frame, about, most_rows = pickle.loads(done.stdout)
    rows = max(len(frame), about["number_rows"] or 0)
    check_shape(rows, frame.shape[1])
    if rows > most_rows:
        raise KNNError(f"The {program} file unpacks to over 2 GB. Use a sample of the rows.")
    if frame.empty:
        raise no_rows()
    columns, labelled, orders = {}, [], {}
    for name, (own_name, column) in zip(unique_names(frame), frame.items(), strict=True):
        labels = about["variable_value_labels"].get(own_name, {})
        present = column.dropna()
        if len(present) and present.isin(labels.keys()).all():
            column = column.map(labels)
            labelled.append(name)
            if about["variable_measure"][own_name] == "ordinal":
                orders[name] = present.sort_values().index
        values = pa.chunked_array([pa.array(column, from_pandas=True)])
        if pa.types.is_floating(values.type) or pa.types.is_null(values.type):
            # These programs store whole numbers as floats.
            with suppress(pa.ArrowInvalid):
                values = values.cast(pa.int64())
        columns[name] = _plain(values)
    table = _typed_table(pa.table(columns), set(labelled), options)
    for name in () if options.verbatim else orders:
        levels = table.frame[name][orders[name]].unique().tolist()
        table.frame[name] = table.frame[name].cat.reorder_categories(levels, ordered=True)
    notes = [f"Read the file as {program}.", *table.notes]
    if labelled:
        notes.append(f"Read the labels of the values in {listed(labelled)}.")
    return replace(table, notes=tuple(notes))


def _typed_table(cells: pa.Table, declared: set[str], options: CellOptions) -> Table:
    """Columns of strings are typed as a CSV's are, but for those with `declared` labels."""
    decimal = options.decimal or "."
    columns = [_written(c, decimal) if options.verbatim else _exact(c) for c in cells.columns]
    cells = pa.table(columns, cells.column_names)
    strings = [field.name for field in cells.schema if field.type == pa.large_string()]
    frame = cells.drop_columns(strings).to_pandas(date_as_object=False)
    if not strings:
        return Table(frame, decimal=decimal)
    rows = np.arange(len(cells)) + 1
    grid = Grid(cells.select(strings), rows, unit="row", declared=frozenset(declared))
    table = build_table(grid, options)
    frame = pd.concat([frame, table.frame], axis=1)[cells.column_names]
    return replace(table, frame=frame, decimal=decimal)


def _load(
    data: bytes, metadata: parquet.FileMetaData, fields: list[pa.Field]
) -> list[pa.ChunkedArray]:
    """The columns of the flat fields. Their size is checked before strings are written out."""
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    check_shape(rows, len(fields))
    _check_bytes(sum(group.total_byte_size for group in groups))
    if not rows or not fields:
        raise no_rows()
    chunks = (group.column(place) for group in groups for place in range(group.num_columns))
    delta = {chunk.path_in_schema for chunk in chunks if _DELTA.intersection(chunk.encodings)}
    wanted = list(dict.fromkeys(field.name for field in fields))
    # As dictionaries, a long string that fills a column is held only once. Arrow can't read
    # the delta encodings that way, so a file that has them is read in small batches.
    file = parquet.ParquetFile(
        pa.BufferReader(data),
        read_dictionary=[name for name in wanted if name not in delta],
        coerce_int96_timestamp_unit="us",
    )
    batches = file.iter_batches(_DELTA_BATCH_ROWS, columns=wanted) if delta else [file.read(wanted)]
    size, pieces = 0, []
    for batch in batches:
        batch.validate(full=True)
        # Asking for a column "s.x" also brings the field x of a struct s.
        flat = [column for column in pa.table(batch).columns if _is_flat(column.type)]
        _check_bytes(size := size + sum(_string_bytes(c) for column in flat for c in column.chunks))
        pieces.append(pa.table(list(map(_plain, flat)), list(map(str, range(len(flat))))))
    return list(pa.concat_tables(pieces).columns)


def _is_flat(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or _is_string(kind)


def _is_string(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _string_bytes(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return chunk.nbytes if _is_string(chunk.type) else 0
    return int(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if _is_string(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_duration(column.type):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _PER_SECOND[column.type.unit])
    return column


def _exact(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column in a type that pandas holds without rounding. Long keys may become strings."""
    if pa.types.is_decimal(column.type):
        # Arrow's own cast gives 19.900000000000002 for 19.90.
        written = _written(column, ".")
        values = written.cast(pa.float64())
        if column.type.scale > 0 and not are_long_codes(values.drop_null().to_numpy()):
            return values
        if matches(written, r"\.0*[1-9]").any():
            return values
        return pc.replace_substring_regex(written, r"\.0*$", "")
    # Beside a null, pandas makes floats of integers.
    has_nulls = pa.types.is_integer(column.type) and column.null_count
    is_code = has_nulls and are_long_codes(column.drop_null().to_numpy())
    return column.cast(pa.large_string()) if is_code else column


def _written(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type) or pa.types.is_temporal(column.type):
        return pa.chunked_array([as_strings(column.to_pandas(), decimal)])
    cells = column.cast(pa.large_string())
    if not pa.types.is_decimal(column.type):
        return cells
    if matches(cells, "E").any():
        in_full = [cell and f"{Decimal(cell):f}" for cell in cells.to_pylist()]
        cells = pa.chunked_array([in_full], cells.type)
    return pc.replace_substring(cells, ".", decimal)


def _check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise KNNError(
            f"The Parquet file unpacks to {size >> 20:,} MB, and the limit is "
            f"{MAX_FILE_BYTES >> 20} MB. Use a sample of the rows, or fewer columns."
        )
