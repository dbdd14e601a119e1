"""Reads Parquet files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from knncore.data.kinds import are_long_codes
from knncore.data.reading.cells import CellOptions, build_table
from knncore.data.reading.grid import Grid, no_rows
from knncore.data.table import Table, unique_names
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.limits import MAX_FILE_BYTES, check_shape

_DELTA = frozenset({"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"})
_DELTA_BATCH_ROWS = 1_024
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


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
        strings = [f.name for f in cells.schema if options.verbatim or f.type == pa.large_string()]
        text = pa.table({name: cells[name].cast(pa.large_string()) for name in strings})
        frame = cells.drop_columns(strings).to_pandas(date_as_object=False)
        index = (schema.pandas_metadata or {}).get("index_columns", ())
    except KNNError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise KNNError(f"The Parquet file is damaged ({error}). Save it again.") from error

    named = dict(zip(names, fields, strict=True))
    table = Table(frame)
    if strings:
        declared = frozenset(n for n, field in named.items() if pa.types.is_dictionary(field.type))
        grid = Grid(text, np.arange(len(text)) + 1, unit="row", declared=declared)
        table = build_table(grid, options)
        frame = pd.concat([frame, table.frame], axis=1)[names]
    notes = ["Read the file as Parquet.", *table.notes]
    if durations := [name for name, field in named.items() if pa.types.is_duration(field.type)]:
        notes.append(f"Read durations as seconds: {listed(durations)}.")
    if nested:
        notes.append(f"Skipped columns of lists, records or bytes: {listed(nested)}.")
    return replace(
        table,
        frame=frame,
        notes=tuple(notes),
        decimal=options.decimal or ".",
        index_columns=tuple(name for name, field in named.items() if field.name in index),
    )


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
    # As dictionaries, a long string that fills a column takes its room once. Arrow can't read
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
    return list(map(_keeping_long_codes, pa.concat_tables(pieces).columns))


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
    return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column


def _keeping_long_codes(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Pandas makes floats of integers beside a null, which would merge long account numbers."""
    has_nulls = pa.types.is_integer(column.type) and column.null_count
    is_code = has_nulls and are_long_codes(column.drop_null().to_numpy())
    return column.cast(pa.large_string()) if is_code else column


def _check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise KNNError(
            f"The Parquet file unpacks to {size >> 20:,} MB, and the limit is "
            f"{MAX_FILE_BYTES >> 20} MB. Use a sample of the rows, or fewer columns."
        )
